"""The only code that opens audited files."""

from ring2_harness.evidence.folder import Evidence, gather, open_file
from ring2_harness.evidence.limits import Limits
from ring2_harness.evidence.source import Source

__all__ = ["Evidence", "Limits", "Source", "gather", "open_file"]
