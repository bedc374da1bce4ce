"""Finding each reply that the plan asks for, in the list of replies or in pverify's own files."""

from collections.abc import Callable, Sequence
from typing import Any

from ring2_harness.evidence import Source, validated
from ring2_harness.findings import Finding
from ring2_harness.formats.pverify import layout
from ring2_harness.formats.pverify.stored import Stored
from ring2_harness.protocols.pverify import Plan, Request, Rounds, next_requests
from ring2_harness.protocols.pverify_grammar import Reply, review

# The replies to one iteration's requests about the sample of this index.
Answer = Callable[[int, Sequence[Request]], list[Reply]]
# A lost reply has its own finding. It rejects, so that losing one can never pass a proof.
_LOST = Reply("", False)


def replay(plan: Plan, lines: int, index: int, answer: Answer) -> Rounds:
    rounds: list[list[Reply]] = []
    while asked := next_requests(plan, lines, rounds):
        rounds.append(answer(index, asked))
    return rounds


def _lacks(lost: int, asked: Sequence[Request]) -> str:
    return f"Iteration {asked[0].iteration} lacks {lost} of the {len(asked)} reviews in its plan."


class Listed:
    """The lines of replies.jsonl. Each must be taken exactly once."""

    def __init__(self, source: Source, findings: list[Finding]) -> None:
        self._name = source.name
        self._findings = findings
        self._left: dict[tuple[Any, ...], tuple[int, Request, Reply]] = {}
        for line, row in validated.records(source, "pverify/reply", findings):
            request = Request._make(map(row.get, Request._fields))
            key = (row["role"], int(row["sample_index"]), *request[:2])
            if key in self._left:
                self._fault("RING2_ITEM_REPEATED", "This request already has a reply.", key[1], line)
                continue
            if row.get("request_failed") and row["reply"]:
                self._fault("RING2_REPLAY_MISMATCH", "A failed request has no reply.", key[1], line)
            self._left[key] = line, request, review(row["reply"], row["input_tokens"], row["output_tokens"])

    def answer(self, index: int, asked: Sequence[Request]) -> list[Reply]:
        replies = []
        for request in asked:
            line, made, reply = self._left.pop(("review", index, *request[:2]), (None, request, _LOST))
            if made != request:
                self._fault("RING2_REPLAY_MISMATCH", "The plan asks about other lines.", index, line)
            replies.append(reply)
        if lost := sum(reply is _LOST for reply in replies):
            self._fault("RING2_ITEM_MISSING", _lacks(lost, asked), index)
        return replies

    def single(self, role: str, index: int) -> Reply:
        line, _, reply = self._left.pop((role, index, None, None), (None, None, _LOST))
        if line is None:
            self._fault("RING2_ITEM_MISSING", f"The reply of the {role} is missing.", index)
        return reply

    def finish(self) -> None:
        for key, (line, _, _) in self._left.items():
            self._fault("RING2_REPLAY_MISMATCH", "The plan does not ask for this reply.", key[1], line)

    def _fault(self, code: str, message: str, index: int, line: int | None = None) -> None:
        self._findings.append(Finding(code, message, self._name, line, None, str(index)))


def kept_by_pverify(plan: Plan, stored: Stored) -> Answer | None:
    """None for a reviewer that throws replies away."""
    if plan.iterates:
        return _from_iteration_files(plan, stored)
    if plan.chunked or plan.repeats > 1:
        return None
    return lambda index, asked: [review(stored.get(layout.SAMPLES)[index]["verification"])]


def _from_iteration_files(plan: Plan, stored: Stored) -> Answer:
    key = "reviews" if plan.reviewer == "ppruning" else "chunk_reviews"
    texts: dict[int, dict[int, list[str]]] = {}

    def answer(index: int, asked: Sequence[Request]) -> list[Reply]:
        i = asked[0].iteration
        name = layout.iteration_file(plan.reviewer, i)
        if i not in texts:
            document = stored.get(name) or {"samples": ()}
            texts[i] = {row["sample_index"]: row.get(key, []) for row in document["samples"]}
        # Any beyond the plan are found when the file's rows are compared with the expected ones.
        found = [review(text) for text in texts[i].get(index, [])[: len(asked)]]
        if lost := len(asked) - len(found):
            stored.fault("RING2_ITEM_MISSING", _lacks(lost, asked), name, None, index)
        return found + [_LOST] * lost

    return answer
