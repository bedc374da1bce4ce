"""Published numbers against recomputed ones, and which convention would explain a difference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from typing import Literal

from ring2_harness.findings import Finding
from ring2_harness.model import Choice, Claim, Convention, Figure, Number, Run

CONVENTIONS = {"rounding": ("nearest", "truncate")}
_TRUNCATE = Choice("rounding", "truncate", "the figure was cut short, not rounded")
_RELATIVE = Fraction(1, 10**9)
_FLOAT_NOISE = Fraction(1, 10**14)
_MOST_EXPLAINED = 40  # past this many mismatches, the records are wrong rather than the convention


@dataclass(frozen=True)
class Judged:
    claim: Claim
    figure: Figure | None
    verdict: Literal["match", "mismatch", "unverifiable"]
    explained_by: Sequence[Sequence[Choice]] = ()
    coarse: bool = False  # the claim has so few digits that some convention was bound to fit
    tie_range: tuple[float, float] | None = None
    advice: str = ""


def fits(claim: Claim, figure: Figure | None, convention: Convention) -> bool:
    if figure is None or figure.value is None or claim.value is None:
        return figure is not None and figure.value is None and claim.value is None
    if not (_finite(figure.value) and _finite(claim.value)):
        return False
    exact, claimed = Fraction(figure.value) * scale(claim, figure), Fraction(claim.value)
    # A figure computed in floats may land a hair outside an end that it really touches.
    noise = abs(exact) * _FLOAT_NOISE if isinstance(figure.value, float) else 0
    if claim.tolerance is None:
        return abs(exact - claimed) <= max(abs(exact) * _RELATIVE, _FLOAT_NOISE)
    if claim.printed and convention.get("rounding") == "truncate":
        return exact * claimed >= 0 and -noise <= abs(exact) - abs(claimed) < 2 * claim.tolerance - noise
    return abs(exact - claimed) <= claim.tolerance + noise


def scale(claim: Claim, figure: Figure) -> int:
    """100 where the claim is a percentage. A bare 0.9 never is: it would pass a true 0.009."""
    past_one = claim.printed is not None and figure.rate and not -1 <= (claim.value or 0) <= 1
    return 100 if claim.percent or past_one else 1


def judge(claims: Sequence[Claim], run: Run, convention: Convention) -> list[Judged]:
    judged, mismatches = [], 0
    for claim in claims:
        figure = run.figure(claim.name, convention)
        if figure is None:
            judged.append(Judged(claim, None, "unverifiable", advice=run.scorer.advice(claim.name)))
            continue
        result = Judged(claim, figure, "match", tie_range=run.scorer.tie_range(claim.name, convention))
        if not fits(claim, figure, convention):
            mismatches += 1
            result = replace(result, verdict="mismatch")
            if mismatches <= _MOST_EXPLAINED:
                result = _explain(result, figure, run, convention)
        judged.append(result)
    return judged


def _explain(judged: Judged, figure: Figure, run: Run, declared: Convention) -> Judged:
    """Try each change that moves the figure; only if none fits alone, each two of them."""
    claim = judged.claim

    def under(choices: Sequence[Choice]) -> tuple[Figure | None, Convention]:
        convention = {**declared, **{choice.key: choice.value for choice in choices}}
        if tuple(choices) == (_TRUNCATE,):
            return figure, convention
        return run.scorer.figure(claim.name, convention), convention

    tried = {choice: under([choice]) for choice in run.scorer.choices(claim.name)}
    tried = {choice: t for choice, t in tried.items() if t[0] is not None and t[0].value != figure.value}
    if claim.printed:
        tried[_TRUNCATE] = under([_TRUNCATE])
    fitting: list[Sequence[Choice]] = [[choice] for choice, result in tried.items() if fits(claim, *result)]
    if not fitting:
        pairs = (pair for pair in combinations(tried, 2) if pair[0].key != pair[1].key)
        fitting = [pair for pair in pairs if fits(claim, *under(pair))]
    digits = len((claim.printed or "").rstrip("% ").replace(".", "").lstrip("+-0")) if claim.printed else 17
    return replace(judged, explained_by=fitting, coarse=bool(fitting) and (digits <= 2 or len(fitting) > 3))


def declaration(choices: Sequence[Choice]) -> str:
    """The policy line that declares these conventions."""
    settings = (
        f'{key} = "{value}"' if isinstance(value, str) else f"{key} = {value}" for key, value, _ in choices
    )
    return f"conventions = {{ {', '.join(settings)} }}"


def findings(judged: Sequence[Judged]) -> Iterator[Finding]:
    if not judged:
        yield Finding("RING2_NO_CLAIM", "The run publishes no number, and none was given.")
    for one in judged:
        claim = one.claim
        where = (claim.file, claim.line, claim.pointer, claim.name)
        if one.figure is None:
            yield Finding(
                "RING2_CLAIM_UNVERIFIABLE", f"This figure cannot be recomputed. {one.advice}", *where
            )
        elif one.verdict == "mismatch":
            yield Finding(claim.code, _mismatch(one, one.figure), *where)
        elif one.figure.rate and (claim.tolerance or 0) * 2 >= scale(claim, one.figure):
            yield Finding("RING2_CLAIM_COARSE", "A rate with no decimals fits half of all values.", *where)


def _mismatch(judged: Judged, figure: Figure) -> str:
    claim = judged.claim
    recomputed = None if figure.value is None else figure.value * scale(claim, figure)
    message = (
        f"Claimed {claim.printed or show(claim.value)}, recomputed {show(recomputed)}{'%' * claim.percent}."
    )
    if judged.explained_by:
        ways = "; or if ".join(
            " and ".join(c.meaning for c in choices) for choices in judged.explained_by[:4]
        )
        message += f" The claim fits if {ways}."
        if judged.coarse:
            message += " The claim is too coarse for this fit to mean much."
        message += f" If so, add to the --policy file: {declaration(judged.explained_by[0])}"
    elif claim.printed and not claim.percent and fits(replace(claim, percent=True), figure, {}):
        message += f" If it is a percentage, write {claim.printed}%."
    return message


def show(value: Number | None) -> str:
    return "null" if value is None else f"{float(value):.10g}" if _finite(value) else "no finite number"


def _finite(value: Number) -> bool:
    return -1e300 < value < 1e300  # false of NaN too
