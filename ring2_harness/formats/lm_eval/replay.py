"""A row's scores from its log-likelihoods, by the harness's built-in rules."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ring2_harness.formats.lm_eval.results import has_own_rules, listed_metrics

Row = Mapping[str, Any]
Scores = dict[str, Any]
_TYPES = ("multiple_choice", "loglikelihood", "loglikelihood_rolling")
_INDEXES = re.compile(r"-?[0-9]{1,9}|\[-?[0-9]{1,9}(, -?[0-9]{1,9})*\]")
_NO_CHOICE = -100  # the harness's gold where the target is none of the choices


class Reading(NamedTuple):
    """One way to read a multiple-choice row. A saved row does not always settle it."""

    choices: Sequence[str]
    gold: Sequence[int]


def requests(row: Row) -> list[list[Any]]:
    """The arguments of each request. Up to 0.4.2 they were lists, and since then objects."""
    saved = row["arguments"]
    return [*map(_numbered, _numbered(saved))] if type(saved) is dict else list(saved)


def _numbered(members: dict[str, Any]) -> list[Any]:
    """In the order of keys such as arg_2 and arg_10, however the object was saved."""
    return [*map(members.__getitem__, _in_order(tuple(members)))]


@lru_cache(maxsize=64)
def _in_order(keys: tuple[str, ...]) -> list[str]:
    return sorted(sorted(keys), key=len)


def text_of(argument: Any) -> str:
    """A chat prompt is saved as a list that holds its JSON text."""
    return str(argument[0] if type(argument) is list and argument else argument)


class Replayer:
    def __init__(self, config: Mapping[str, Any], metrics: Sequence[str], chat: bool) -> None:
        self.kind = config.get("output_type") if config.get("output_type") in _TYPES else None
        self.filtered = bool(config.get("filter_list"))
        self.applies = self.kind is not None and not has_own_rules(config)
        self._metrics, self._chat = set(metrics), chat
        self._delimiter: str = config.get("target_delimiter", " ")
        self._target = config.get("doc_to_target")
        matching = listed_metrics(config).get("exact_match")
        # A run's own patterns are never applied: one could take for ever.
        self._matches_plainly = (
            matching is not None
            and config.get("output_type") == "generate_until"
            and not (has_own_rules(config) or config.get("doc_to_choice"))
            and not (matching.get("regexes_to_ignore") or matching.get("hf_evaluate"))
        )
        self._ignores_numbers = bool(matching and matching.get("ignore_numbers"))

    def doubts_match(self, row: Row) -> bool:
        """Whether `exact_match` gives credit for a reply whose letters or digits are not the target's."""
        if not self._matches_plainly or not row.get("exact_match"):
            return False
        reply, target = next(iter(row["filtered_resps"]), None), str(row["target"])
        if type(reply) is not str or target.startswith("["):  # several replies, or several targets
            return False
        ignored = r"[\W\d_]" if self._ignores_numbers else r"[\W_]"
        return re.sub(ignored, "", reply.lower()) != re.sub(ignored, "", target.lower())

    def candidates(self, row: Row, asked: int, readings: Sequence[Reading]) -> list[Scores]:
        """The scores under each reading, likeliest first. Raises ValueError for broken responses."""
        try:
            return self._candidates(row, asked, readings) if self.applies else []
        except (TypeError, LookupError, OverflowError) as error:
            raise ValueError from error

    def readings(self, row: Row, asked: list[list[Any]]) -> list[Reading]:
        """Empty where the choices are the contexts, as in WinoGrande: the gold is not saved then."""
        if self.kind != "multiple_choice":
            return []
        if "acc_mutual_info" in self._metrics:
            asked = asked[: len(asked) // 2]
        if any(len(one) < 2 or one[0] != asked[0][0] for one in asked):
            return []
        endings, delimiter = [str(one[1]) for one in asked], self._delimiter
        ways = []
        if all(ending.startswith(delimiter) for ending in endings):
            ways.append([ending[len(delimiter) :] for ending in endings])
        if self._chat or not ways:  # a chat template may leave the delimiter out
            ways.append(endings)
        return [Reading(choices, gold) for choices in ways for gold in self._golds(row, choices)]

    def _golds(self, row: Row, choices: Sequence[str]) -> list[list[int]]:
        """A target is saved as text, so "1" may be an index or the text of a choice."""
        target, source = str(row["target"]), self._target
        named = [choices.index(target)] if target in choices else [_NO_CHOICE]
        if not _INDEXES.fullmatch(target):
            return [named]
        indexes = [
            n if (n := int(one)) < len(choices) else _NO_CHOICE for one in target.strip("[]").split(",")
        ]
        if type(source) is str and source in row["doc"]:
            return [named if type(row["doc"][source]) is str else indexes]
        function = type(source) is not str or source.lstrip().startswith(("def ", "<", "@", "functools."))
        return [indexes, named] if function and target in choices and type(source) is not int else [indexes]

    def _candidates(self, row: Row, asked: int, readings: Sequence[Reading]) -> list[Scores]:
        responses = row["filtered_resps"]
        if len(responses) != asked:
            raise ValueError
        if self.kind == "loglikelihood_rolling":
            likelihood, text = float(responses[0]), str(row["target"])
            by_byte = [likelihood, len(text.encode())]
            by_word = [likelihood, len(re.split(r"\s+", text))]
            return [{"word_perplexity": by_word, "byte_perplexity": by_byte, "bits_per_byte": by_byte}]
        likelihoods = [float(likelihood) for likelihood, _ in responses]
        greedy = [flag in (True, "True") for _, flag in responses]
        if self.kind == "loglikelihood":
            return [{"perplexity": likelihoods[0], "acc": float(greedy[0])}]
        return [self._chosen(reading, likelihoods, greedy) for reading in readings]

    def _chosen(self, reading: Reading, likelihoods: list[float], greedy: list[bool]) -> Scores:
        choices, gold = reading
        own, alone = likelihoods[: len(choices)], likelihoods[len(choices) :]
        best, wanted = _best(own), self._metrics
        scores: Scores = {"acc": float(best in gold)}
        if "acc_norm" in wanted:
            scores["acc_norm"] = float(_best([*map(_per, own, map(len, choices))]) in gold)
        if "acc_bytes" in wanted:
            scores["acc_bytes"] = float(_best([*map(_per, own, (len(c.encode()) for c in choices))]) in gold)
        if alone:
            scores["acc_mutual_info"] = float(_best([a - b for a, b in zip(own, alone, strict=True)]) in gold)
        if "exact_match" in wanted:
            scores["exact_match"] = float(any(greedy[index] for index in gold if index != _NO_CHOICE))
        if len(gold) == 1:
            scores["f1"] = scores["mcc"] = [gold[0], best]
        if "brier_score" in wanted:
            odds = [math.exp(likelihood - own[best]) for likelihood in own]
            total = math.fsum(odds)
            scores["brier_score"] = math.fsum((odd / total - (n in gold)) ** 2 for n, odd in enumerate(odds))
        return scores


def _per(likelihood: float, length: int) -> float:
    """As NumPy divides: by 0 it gives an infinity or NaN."""
    return likelihood / length if length else likelihood * math.inf


def _best(values: list[float]) -> int:
    """As NumPy's argmax: the first of the greatest, where NaN is greatest of all."""
    for index, value in enumerate(values):
        if value != value:
            return index
    return values.index(max(values))
