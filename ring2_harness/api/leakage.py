"""Overlap between data sets, with no run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Thread

from ring2_harness import pipeline
from ring2_harness import policy as policies
from ring2_harness.api.opening import StrPath, several, tuned_interpreter
from ring2_harness.api.output import Sign, signing_key, write_outputs
from ring2_harness.checks.leakage import datasets
from ring2_harness.checks.leakage.datasets import Columns
from ring2_harness.checks.leakage.splits import Comparison, TestItem
from ring2_harness.checks.scan import Scanner
from ring2_harness.evidence import Evidence, Source, open_file
from ring2_harness.findings import CannotStart, Finding
from ring2_harness.model import Items, Run
from ring2_harness.receipt import Receipt
from ring2_harness.receipt.build import build

# In a file of several splits, the first of these that it has is the test set.
_HELD_OUT = (("test",), ("eval", "evaluation", "dev", "val", "valid", "validation"))


def leakage(
    *,
    test: StrPath,
    field: str | Sequence[str],
    train: StrPath | Iterable[StrPath] = (),
    train_field: str | Sequence[str] = (),
    id: str | None = None,
    group: str | None = None,
    split: str | None = None,
    test_split: str | None = None,
    policy: StrPath | None = None,
    out: StrPath | None = None,
    sign: Sign = None,
) -> Receipt:
    """Look for the items of `test` in `train`, and return a receipt.

    Its `metrics` count test items: `exact`, and `near`, which includes exact. Its `pairs` give their ids.
    With no `train`, the file's `split` column divides it. Raises CannotStart where the command exits with 2.
    """
    columns = Columns(several(field), id, group, split)
    if not columns.texts:
        raise CannotStart("Name the column that holds the text.")
    key = signing_key(sign, out)
    rules = policies.load(None if policy is None else Path(policy))
    source = open_file(Path(test), rules.limits)
    paths = [Path(path) for path in several(train)]
    others = [path for path in paths if not (path.exists() and path.samefile(test))]
    evidence = Evidence(given={"test": [source]}, limits=rules.limits)
    for path in others:
        evidence.give("train", path, Path(test))

    # Loading the rules that vet the receipt takes as long as 50,000 rows, so it runs beside the search.
    Thread(target=Scanner(rules).unsafe, args=([],)).start()
    with tuned_interpreter():
        run = Run(headline=["exact", "near", "contained", "test_repeats", "test_items", "train_items"])
        divided = bool(split or test_split) or len(others) < len(paths) or not paths
        tests, held_out = _test_items(source, columns, divided, test_split, run.findings)
        if not tests and divided and len(others) < len(paths) and not (split or test_split):
            # One file on both sides, and no splits in it: every item is in the training data.
            tests, divided = datasets.test_items(source, columns, []), False
        _check_named(tests, columns, divided and not run.findings)

        comparison = Comparison(tests)
        sides: list[tuple[Sequence[Source], Columns, Callable[[str], bool] | None]] = [
            (
                evidence.given.get("train", ()),
                replace(columns, texts=several(train_field) or columns.texts),
                None,
            )
        ]
        if len(others) < len(paths) or not paths:
            sides.append(([source], columns, (lambda name: name not in held_out) if divided else None))
        for sources, own_columns, keep in sides:
            for batch in datasets.training(sources, own_columns, run.findings, keep):
                comparison.add(batch)
        comparison.report(run)
        run.findings = list(dict.fromkeys(run.findings))
        run.items = Items([item.name for item in tests], comparison.outcomes())
        run.not_checked["rewording"] = "Paraphrases and translations of test items are not looked for."
        receipt = build(pipeline.conclude("leakage", evidence, rules, run))
    write_outputs(receipt, out, key)
    return receipt


def _test_items(
    source: Source, columns: Columns, divided: bool, test_split: str | None, findings: list[Finding]
) -> tuple[list[TestItem], Sequence[str]]:
    """The test set, and the names of its splits."""
    if not divided:
        return datasets.test_items(source, columns, findings), ()
    for names in [(test_split.strip().casefold(),)] if test_split else _HELD_OUT:
        if items := datasets.test_items(source, columns, findings, names.__contains__):
            return items, names
    return [], ()


def _check_named(tests: Sequence[TestItem], columns: Columns, needs_split: bool) -> None:
    """A column that is empty throughout was misnamed, and its check would pass on nothing."""
    if not tests and needs_split:
        raise CannotStart(
            "No row is in the test split. Give --train, or name the column with --split"
            " and its test value with --test-split."
        )
    for name, cells in (
        (" or ".join(columns.texts), (item.text.strip() for item in tests)),
        (columns.id, (item.id for item in tests)),
        (columns.group, (item.group for item in tests)),
    ):
        if tests and name and not any(cells):
            raise CannotStart(f"No row of the test set has a value for {name}.")
