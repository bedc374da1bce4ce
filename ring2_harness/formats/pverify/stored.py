"""One run's files, each parsed once and held to its schema."""

from typing import Any

from ring2_harness.evidence import Evidence, validated
from ring2_harness.findings import Finding, Pointer
from ring2_harness.formats.pverify import layout


class Stored:
    def __init__(self, evidence: Evidence, folder: str, findings: list[Finding]) -> None:
        self.folder = folder
        self.findings = findings
        inside = (path.removeprefix(folder) for path in evidence.files if path.startswith(folder))
        self.names = list(filter(layout.is_own, inside))
        self._evidence = evidence
        self._documents: dict[str, Any] = {}

    def get(self, name: str) -> Any:
        """A file that the run must have. None, with a finding, if it is absent or malformed."""
        if name not in self._documents:
            self._documents[name] = self._load(name)
        return self._documents[name]

    def fault(
        self, code: str, message: str, name: str, at: Pointer | None = None, index: int | None = None
    ) -> None:
        item = None if index is None else str(index)
        self.findings.append(Finding(code, message, self.folder + name, None, at, item))

    def _load(self, name: str) -> Any:
        if name not in self.names:
            self.fault("RING2_RUN_INCOMPLETE", "A finished run of this kind has this file.", name)
            return None
        kind = "iteration" if layout.ITERATION.fullmatch(name) else name.removesuffix(".json")
        return validated.document(self._evidence.files[self.folder + name], f"pverify/{kind}", self.findings)
