"""From the stored files to a Record, taking from them only what nothing rawer can give."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ring2_harness.evidence import Source
from ring2_harness.formats.pverify import discarded, labels, layout, replies
from ring2_harness.formats.pverify.record import Record, Sample, plan_of
from ring2_harness.formats.pverify.stored import Stored
from ring2_harness.protocols import pverify as protocol
from ring2_harness.protocols.pverify_grammar import Reply, review, tag_value


def rebuild(stored: Stored, reply_list: Source | None, answer_key: Source | None) -> Record | None:
    """None if the files do not say what was run."""
    logs, rows = stored.get(layout.LOGS), stored.get(layout.SAMPLES)
    if logs is None or rows is None:
        return None
    plan = plan_of(logs)
    generated = not logs["verifier_samples"] and not plan.paper
    listed = replies.Listed(reply_list, stored.findings) if reply_list else None
    answer = listed.answer if listed else replies.kept_by_pverify(plan, stored)
    pass_text = _pass_text(plan, rows)

    samples = []
    for index, row in enumerate(rows):
        if answer:
            rounds = replies.replay(plan, protocol.line_count(plan, row["proof"]), index, answer)
            outcome = protocol.outcome(plan, rounds, pass_text, row.get("majority_verification"))
        else:
            rounds, outcome = (), discarded.outcome(plan, stored, index, pass_text)
        sample = Sample(row["problem"], row["proof"], outcome, rounds, metadata=row.get("dataset_metadata"))
        if generated:
            own = Reply(row["proof"], None, row["input_tokens"], row["completion_tokens"])
            sample.prover = listed.single("prover", index) if listed else own
            sample.proof = sample.prover.text
        if plan.paper:
            sample.problem = ""
            if not outcome.accepted:
                own = Reply(row.get("location_judgment", {}).get("raw_response", ""))
                sample.judge = listed.single("location_judge", index) if listed else own
        samples.append(sample)
    if listed:
        listed.finish()

    labels.attach(plan, generated, samples, stored, answer_key)
    has_tokens = listed is not None or plan.reviewer == "none"
    return Record(plan, samples, generated, answer is not None, has_tokens, _draws(plan, stored))


def _pass_text(plan: protocol.Plan, rows: Sequence[Mapping[str, Any]]) -> str | None:
    """The constant that stands for every pass. Its wording differs between versions of pverify."""
    if not plan.chunked and plan.reviewer != "none":
        return None
    for text, _ in Counter(row["verification"] for row in rows if row["eval"]).most_common():
        if plan.chunked and text.startswith(protocol.ACCEPTED) and review(text).verdict:
            return str(text)
        if not plan.chunked and tag_value(text, "verification") is None:
            return str(text)
    return None


def _draws(plan: protocol.Plan, stored: Stored) -> dict[int, tuple[int, int]]:
    document = stored.get(layout.MAJORITY_STEPS) if plan.reviewer == "pessimistic" else None
    steps = enumerate(document["steps"] if document else (), 1)
    return {k: (int(m["tp"]), int(m["fp"])) for k, step in steps if (m := step.get("metrics"))}
