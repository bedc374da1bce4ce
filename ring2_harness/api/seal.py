"""Writing a folder's SHA256SUMS."""

import os
from pathlib import Path

from ring2_harness.evidence import Limits, gather, manifest
from ring2_harness.evidence.folder import normal
from ring2_harness.findings import CannotStart, Unreadable
from ring2_harness.saving import save


def seal(folder: str | os.PathLike[str]) -> Path:
    """Write `folder`/SHA256SUMS, listing every other file in it, and return its path."""
    root = Path(folder)
    evidence = gather(root, Limits())
    try:
        if evidence.findings:
            raise Unreadable(evidence.findings[0])
        digests = {name: source.sha256 for name, source in evidence.files.items() if name != manifest.NAME}
    except Unreadable as error:
        raise CannotStart(f"Cannot seal {error.finding.file!a}. {error}") from None
    if evidence.target is not None or not digests:
        raise CannotStart("Only a folder that holds files can be sealed.")
    # sha256sum opens each name as written, so write it in the Unicode form that the disk has.
    on_disk = {normal(name): name for name in (path.relative_to(root).as_posix() for path in root.rglob("*"))}
    save(root / manifest.NAME, manifest.render({on_disk.get(n, n): digest for n, digest in digests.items()}))
    return root / manifest.NAME
