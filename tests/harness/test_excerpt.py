import random

from makers import lm_eval_run
from support import CASES, audit


def test_no_case_needs_the_whole_of_a_large_lm_eval_run(tmp_path):
    rows = lm_eval_run.random_choice_rows(random.Random(1), 300)
    run = lm_eval_run.write(tmp_path, rows, output_type="multiple_choice", doc_to_target="{{gold}}")
    cases = audit(run, negative_cases=CASES)["negative_cases"]
    assert {(case["verdict"], case["on_excerpt"]) for case in cases} == {("rejected", True)}
