"""Excusing findings. A waiver is bound to a digest, so it lapses when the content changes."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ring2_harness.codes import registry
from ring2_harness.evidence import Evidence
from ring2_harness.findings import Finding
from ring2_harness.model import Claim
from ring2_harness.policy import IN_RUN


class Contents:
    """The digest that a waiver for a finding must name."""

    def __init__(self, evidence: Evidence, typed: Sequence[Claim]) -> None:
        # The policy is left out: a digest that covered it could never be written into it.
        sources = [source for _, source in evidence.by_role() if source.name != IN_RUN]
        self._files = {source.name: source.digest for source in sources}
        whole = (sorted(self._files.items()), sorted((claim.name, claim.printed) for claim in typed))
        self._run = hashlib.sha256(ascii(whole).encode()).hexdigest()

    def of(self, finding: Finding) -> str:
        file = finding.file or ""
        own = self._files.get(file) or self._files.get(file.partition("!")[0])
        return f"sha256:{own if own and registry()[finding.code].scope == 'file' else self._run}"


class Waived(NamedTuple):
    waiver: Mapping[str, Any]
    findings: int


def apply(
    findings: Sequence[Finding], waivers: Sequence[Mapping[str, Any]], contents: Contents
) -> tuple[list[Finding], list[Waived]]:
    """The findings that stand, and what each waiver excused."""
    index = {(w["code"], w["content"], w.get("item")): n for n, w in enumerate(waivers)}
    standing, used = [], Counter[int]()
    for finding in findings:
        key = (finding.code, contents.of(finding) if waivers else "")
        number = index.get((*key, finding.item), index.get((*key, None)))
        if number is None:
            standing.append(finding)
        else:
            used[number] += 1
    standing += [
        Finding("RING2_WAIVER_UNUSED", f"Waiver {n + 1}, for {waiver['code']}, excuses nothing.")
        for n, waiver in enumerate(waivers)
        if not used[n]
    ]
    return standing, [Waived(waiver, used[n]) for n, waiver in enumerate(waivers)]
