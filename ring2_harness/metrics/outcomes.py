"""The four-way diagnosis: did the search miss a premise, or did the proof fail with all of them?"""

HIT = "retrieval_hit"
PROOF_FAILURE = "proof_failure_despite_hit"
PARTIAL_MISS = "partial_retrieval_miss"
MISS = "retrieval_miss"
OUTCOMES = (HIT, PROOF_FAILURE, PARTIAL_MISS, MISS)


def diagnose(hits: int, needed: int, proved: bool) -> str:
    if not hits:
        return MISS
    if hits < needed:
        return PARTIAL_MISS
    return HIT if proved else PROOF_FAILURE
