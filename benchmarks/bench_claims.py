"""`ring2 plausible` and `--claims` on made-up tables, against only parsing each file with its usual library.

The usual size is a long appendix: 200 rows of 10 figures.
"""

import random

from benchmarks.timing import RING2, measure, python, report

ROWS = {"small": 10, "usual": 200, "large": 2000}
COLUMNS = [f"Task {letter}" for letter in "ABCDEFGHIJ"]
TOTAL = 180
PARSE = {
    "csv": "import csv; list(csv.reader(text.splitlines()))",
    "md": "import markdown_it; markdown_it.MarkdownIt().enable('table').parse(text)",
    "tex": "from pylatexenc.latexwalker import LatexWalker; LatexWalker(text).get_latex_nodes()",
}


def printed(kind, rows):
    if kind == "csv":
        return "\n".join(map(",".join, rows))
    if kind == "md":
        return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
    body = " \\\\\n".join(map(" & ".join, rows))
    return f"\\begin{{tabular}}{{{'l' * len(rows[0])}}}\n{body}\n\\end{{tabular}}"


def bench(scratch, size):
    rng = random.Random(1)
    rows = [["Model", *COLUMNS]]
    rows += [
        [f"m{r}", *(f"{100 * rng.randint(0, TOTAL) / TOTAL:.1f}" for _ in COLUMNS)] for r in range(ROWS[size])
    ]
    for kind, parse in PARSE.items():
        (table := scratch / f"table.{kind}").write_text(printed(kind, rows))
        baseline = measure(python(f"import sys; text = open(sys.argv[1]).read(); {parse}", table))
        ours = measure([*RING2, "plausible", table, *(f"--n={name}={TOTAL}" for name in COLUMNS)])
        report(f"claims {size}: plausible, {kind}", ours, baseline, "parsing alone")

    rows = [["Model", "Mean recall@k"], *(row[:2] for row in rows[1:]), ["BM25", "72.5"]]
    (table := scratch / "claims.md").write_text(printed("md", rows))
    audit = [*RING2, "audit", "fixtures/ring2-arithmetic"]
    ours = measure([*audit, "--claims", table, "--row", "BM25"])
    report(f"claims {size}: audit with --claims", ours, measure(audit), "the audit without")
