"""Each target on its seeds, and on every input with which the fuzzer once broke it."""

import pytest

from fuzz.targets import TARGETS

FOUND = [
    ("latex_tables", b"\\begin{tabular}{ll} a & \\verb \\end{tabular}"),
    ("column_relations", b"T = sum(0.3/2*A, B)"),
    ("column_relations", b"A = mean( )"),
    ("delimited_tables", b"int a;\nint b;\nint c;\nint d;\nint e;\n"),
    ("delimited_tables", b"\n| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n"),
]


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_hold_whole_and_cut_short(name):
    function, seeds = TARGETS[name]
    for seed in seeds:
        for end in range(len(seed), -1, -7):
            function(seed[:end])


@pytest.mark.parametrize(("name", "data"), FOUND)
def test_what_the_fuzzer_found_stays_mended(name, data):
    TARGETS[name][0](data)
