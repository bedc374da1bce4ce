"""Which files are results, and which samples pair with each."""

import posixpath
import re
from collections.abc import Collection, Iterator

from ring2_harness.evidence import Evidence, Source
from ring2_harness.evidence.compression import SUFFIX

_STAMP = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
SAMPLES = re.compile(rf"(?:.*/)?samples_(?P<task>[^/]+)_(?P<stamp>{_STAMP})\.jsonl?{SUFFIX}")
_STAMPED = re.compile(rf"(?:.*/)?(?P<stem>[^/]*)_(?P<stamp>{_STAMP})\.json{SUFFIX}")
_JSON = re.compile(rf".*\.json{SUFFIX}")
# Up to 0.4.2, samples were named after the model's arguments and the task.
_UNSTAMPED = re.compile(rf"(?:.*/)?(?P<stem>[^/]+)\.jsonl{SUFFIX}")
_FIGURES = re.compile(rb'"results"\s*:\s*\{\s*"[^"]*"\s*:\s*\{[^{}]*"(?:alias|[^"]+_stderr,[^"]*)"\s*:')


def results_files(evidence: Evidence, sniffing: int | None = None) -> Iterator[Source]:
    """Known by name, even if damaged, or by content. `sniffing` limits how many are looked into."""
    stamps = {found["stamp"] for found in map(SAMPLES.fullmatch, evidence.files) if found}
    candidates = (name for name in evidence.files if _JSON.fullmatch(name) and not SAMPLES.fullmatch(name))
    for number, name in enumerate(candidates):
        stamped = _STAMPED.fullmatch(name)
        named = stamped and (stamped["stem"] == "results" or stamped["stamp"] in stamps)
        look = sniffing is None or number < sniffing or stamped
        if named or (look and _FIGURES.search(evidence.files[name].head())):
            yield evidence.files[name]


def samples_of(results: str, tasks: Collection[str], evidence: Evidence) -> dict[str, list[Source]]:
    """For each task, the files beside `results` that could be its samples."""
    stamp, folder = _stamp(results), posixpath.dirname(results)
    found: dict[str, list[Source]] = {task: [] for task in tasks}
    for name, source in evidence.files.items():
        if posixpath.dirname(name) != folder:
            continue
        if samples := SAMPLES.fullmatch(name):
            if samples["task"] in found and stamp in (None, samples["stamp"].replace(":", "-")):
                found[samples["task"]].append(source)
        elif (old := _UNSTAMPED.fullmatch(name)) and stamp is None:
            fitting = [task for task in tasks if old["stem"].endswith(f"_{task}")]
            if fitting:
                found[max(fitting, key=len)].append(source)
    return found


def belongs(target: str, other: str) -> bool:
    if stamp := _stamp(target):
        return _stamp(other) == stamp and bool(SAMPLES.fullmatch(target) or SAMPLES.fullmatch(other))
    return bool(SAMPLES.fullmatch(other) or _UNSTAMPED.fullmatch(other))


def _stamp(name: str) -> str | None:
    found = SAMPLES.fullmatch(name) or _STAMPED.fullmatch(name)
    return found["stamp"].replace(":", "-") if found else None
