import pytest

from makers import recording
from ring2_harness.api.record import record_add, record_start


class Session:
    """One recording in a scratch folder."""

    def __init__(self, home):
        self.home, self.folder = home, home / "run"

    def start(self, kind="prover", count=3, **options):
        self.inputs = recording.inputs(self.home / "in", kind, count)
        record_start(self.folder, **self.inputs | options)
        return self.pending()

    def pending(self):
        return recording.pending(self.folder)

    def add(self, *files, **options):
        paths = [recording.write_lines(self.home / f"out{n}.jsonl", lines) for n, lines in enumerate(files)]
        return record_add(self.folder, paths, **options)

    def files(self, folder=None):
        folder = folder or self.folder
        return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def session(tmp_path):
    return Session(tmp_path)
