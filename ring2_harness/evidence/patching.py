"""Changed copies of the evidence, in memory, for negative cases."""

import io
import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from ring2_harness.evidence.compression import PARQUET, ZIP, zipfile
from ring2_harness.evidence.decoding import parse_json
from ring2_harness.evidence.folder import Evidence
from ring2_harness.evidence.source import Source
from ring2_harness.findings import Unreadable

_SMALL_RUN = 1 << 20
_SMALL_FILE = 1 << 17
_KEPT = 24  # rows of a long array, lines of a long file, files of a full folder


def excerpt(evidence: Evidence) -> Evidence | None:
    """The start of each part of a large run, so that each case costs little. None for a small run."""
    if sum(source.size for _, source in evidence.by_role()) <= _SMALL_RUN:
        return None
    copies = {s: _shortened(s) for s in _few(list(evidence.files.values()))}
    given = {role: [copies.get(s) or _shortened(s) for s in each] for role, each in evidence.given.items()}
    return replace(evidence, files={source.name: copy for source, copy in copies.items()}, given=given)


def patched(evidence: Evidence, edits: Sequence[Mapping[str, Any]], *, reseal: bool) -> Evidence:
    """The evidence after a case's edits. Raises LookupError or ValueError if one cannot be made."""
    files, given = dict(evidence.files), dict(evidence.given)
    for edit in edits:
        old = _find(replace(evidence, files=files, given=given), edit)
        if old is None:
            files[edit["file"]] = Source.of(edit["file"], edit["write"].encode(), evidence.limits)
            continue
        new = [] if edit.get("delete") and "member" not in edit else [_edited(old, edit, reseal)]
        files = {name: s for name, was in files.items() for s in (new if was is old else [was])}
        given = {r: [s for was in each for s in (new if was is old else [was])] for r, each in given.items()}
    return replace(evidence, files=files, given=given)


def _find(evidence: Evidence, edit: Mapping[str, Any]) -> Source | None:
    """The first file that the edit names. None: it writes a new one."""
    for pattern in edit["file"].split("|"):
        if pattern == "@run":
            found = evidence.matching("*") if evidence.target is None else [evidence.files[evidence.target]]
        else:
            found = evidence.given.get(pattern[1:], []) if pattern[0] == "@" else evidence.matching(pattern)
        if found:
            return found[0]
    if "write" not in edit:
        raise LookupError(edit["file"])
    return None


def _edited(source: Source, edit: Mapping[str, Any], reseal: bool) -> Source:
    if "member" in edit:
        members = _contents(source.members())
        name = [name for name in members if fnmatchcase(name, edit["member"])][0]  # noqa: RUF015
        old = members.pop(name)
        data = _zipped(members if edit.get("delete") else members | {name: _changed(old, edit)})
    else:
        data = _changed(source.content(), edit)
    copy = Source.of(source.name, data, source.limits)
    copy.poses_as = source if reseal else None
    return copy


def _changed(data: bytes, edit: Mapping[str, Any]) -> bytes:
    data = data.removeprefix(BOM_UTF8)
    if "line" not in edit:
        return _changed_text(data, edit)
    lines = data.removesuffix(b"\n").split(b"\n")
    index = edit["line"] - (edit["line"] > 0)
    lines[index] = _changed_text(lines[index], edit)
    return b"\n".join(lines) + b"\n"


def _changed_text(data: bytes, edit: Mapping[str, Any]) -> bytes:
    if "patch" in edit:
        import jsonpatch

        try:
            value = jsonpatch.apply_patch(parse_json(data, "", allow_nan=True), edit["patch"])
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
            raise LookupError from error
        return json.dumps(value, ensure_ascii=False).encode()
    if "find" in edit:
        changed, count = re.subn(
            edit["find"].encode(), edit["put"].encode(), data, count=1, flags=re.MULTILINE
        )
        if not count:
            raise LookupError(edit["find"])
        return changed
    return data + str(edit["append"]).encode() if "append" in edit else str(edit["write"]).encode()


def _few(sources: Sequence[Source]) -> list[Source]:
    """Of files whose names differ only in digits, such as records/000017_000.json, the first few."""
    seen = Counter[str]()

    def early(source: Source) -> bool:
        kind = re.sub(r"[0-9]+", "", source.name)
        seen[kind] += 1
        return seen[kind] <= _KEPT

    return list(filter(early, sources))


def _shortened(source: Source) -> Source:
    try:
        head = source.head(64)
        if source.size <= _SMALL_FILE // 8 or head.startswith(PARQUET):
            return source
        if head.startswith(ZIP):
            data = _zipped(_contents([_shortened(member) for member in _few(source.members())]))
        elif (document := _whole_json(source)) is not None:
            data = json.dumps(_cut(document), ensure_ascii=False).encode()
        else:
            data = b"".join(line for _, line in islice(source.lines(), _KEPT))[: _SMALL_RUN * 4]
    except Unreadable:
        return source
    copy = Source.of(source.name, data, source.limits)
    copy.poses_as = source
    return copy


def _whole_json(source: Source) -> Any:
    if "document" in vars(source):
        return source.document
    try:
        return source.json(allow_nan=True) if re.search(r"\.json(\.\w+)?$", source.name) else None
    except Unreadable:
        return None


def _cut(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list):
        return value[:_KEPT]
    if isinstance(value, dict) and depth < 2:
        return {key: _cut(child, depth + 1) for key, child in islice(value.items(), _KEPT * 4)}
    return value


def _contents(members: Sequence[Source]) -> dict[str, bytes]:
    return {member.name.partition("!")[2]: member.content(unpack=False) for member in members}


def _zipped(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()
