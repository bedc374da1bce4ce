import json

import pytest

from makers import ring2_run
from support import audit, write

ODD_TEXTS = [
    "</script><script>document.title='ran'</script>",
    "<img src=x onerror=\"document.title='ran'\"><!--receipt-->",
    "a|b \\| `c` ``d`` **e** [f](g) ![h](i) @someone www.example.org #12 $x$",
    "]]>&amp;{0}{{7*7}} \x00\x1b[31m\u202e\n# heading",
]


@pytest.fixture(scope="session")
def odd_out(tmp_path_factory):
    """The outputs of a run whose ids, file names and claims are all markup."""
    folder = tmp_path_factory.mktemp("odd")
    rows = list(ring2_run.arithmetic_rows())
    run = ring2_run.write(folder / "run", rows)
    for number, text in enumerate(ODD_TEXTS, 1):
        for path in run.rglob("*.json"):
            write(path, path.read_text("utf-8").replace(f'"problem_0{number}"', json.dumps(text)))
    for text in ODD_TEXTS:
        write(run / (text.replace("/", "").replace("\x00", "") + ".txt"), '{"proof_body": "by simp"}')
    receipt = audit(run, out=folder / "out", claims=dict.fromkeys(ODD_TEXTS, "0.5"))
    assert set(ODD_TEXTS[:3]) <= set(receipt["items"]["id"]) & {claim["name"] for claim in receipt["claims"]}
    assert any("onerror" in (finding["file"] or "") for finding in receipt["findings"])
    return folder / "out"
