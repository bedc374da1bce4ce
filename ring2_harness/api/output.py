"""What --out writes."""

from pathlib import Path

from ring2_harness.api.opening import StrPath
from ring2_harness.receipt import Receipt, text
from ring2_harness.saving import save


def write_outputs(receipt: Receipt, out: StrPath | None) -> None:
    if out is not None:
        save(Path(out) / text.NAME, text.to_bytes(receipt))
