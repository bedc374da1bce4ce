"""The fields that a run may not hold. A format says which groups apply to which of its files."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

# Which values make a field a fault.
When = Literal["present", "filled", "true", "false", "test"]


class Rule(NamedTuple):
    group: str
    code: str
    what: str
    when: When
    cues: Sequence[str]  # the key holds one of these, with anything but letters between its words
    key: str  # a pattern for the whole folded key, in which {} stands for a cue


def fold(key: str) -> str:
    """One form for proof_body, proofBody, "Proof Body" and their full-width twins."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", key).casefold()))


def added_rule(names: Iterable[str]) -> Rule:
    """The fields that a policy forbids. We cannot know their words, so each letter is one."""
    cues = [" ".join(fold(name)) for name in names]
    return Rule("policy", "RING2_FIELD_FORBIDDEN", "what the policy forbids", "present", cues, "{}")


_ORACLE = "RING2_RETRIEVAL_ORACLE_LABELS_IN_RANKING"
_BODY = "RING2_RETRIEVAL_PROOF_BODY_FORBIDDEN"
_TUNING = "RING2_RETRIEVAL_TEST_SPLIT_TUNING_FORBIDDEN"
_OVERCLAIM = "RING2_RETRIEVAL_METRIC_OVERCLAIM"

_BODIES = (
    *("proof body", "proof bodies", "proof text", "ground truth proof", "ideal body", "repair body"),
    *("private source body", "private body", "provider output body", "raw provider response"),
    "provider payload",
)
_ORACLE_LABELS = ("oracle needed premise", "oracle premise", "oracle label")
_LABELS = (*_ORACLE_LABELS, "needed premise", "gold premise", "gt premise", "ground truth premise")
_SOURCES = ("tuning split", "tune split", "tuned on", "tuning set", "selection split", "selected on")
_SHOTS = ("shot split", "shots split", "shot source", "shots from", "demo split", "exemplar split")
_PERMITS = ("allow", "authorized", "authorised", "permitted", "enabled", "included", "exported", "visible")
_DENIES = ("excluded", "withheld", "forbidden")

_NO_DENIAL = "(?!.*(exclu|withh|forbid|disallow|disabled|prohibit|without))(?!no|never)"
# A name such as proof_body_sha256 tells of a body without holding it.
_HOLDS = ".*{}(?!.*(sha256|hash|digest|refs?|paths?|status|policy|role|excluded|included)$).*"
_ABOUT_BODIES = "(?=.*(proofbod|idealbody|private(source|bod)|providerpayload|candidatebody|bodytext))"
_ABOUT_LABELS = "(?=.*(label|neededpremise))(?=.*(ranking|provider|prompt|retriev|forward))"
_ABOUT_TUNING = "(?=.*(?<!la)(?<!fas)(?<!shor)test)(?=.*(tuning|tuned))"
_ABOUT_CLAIMS = "(?=.*(benchmark|theoremproving|proofauthority|provider(output|call)|release|launch))"


def _flags(group: str, code: str, what: str, about: str, *more: str) -> Iterator[Rule]:
    yield Rule(group, code, what, "true", (*_PERMITS, *more), about + _NO_DENIAL + ".*{}.*")
    yield Rule(group, code, what, "false", _DENIES, about + ".*{}.*")


RULES = (
    Rule("oracle", _ORACLE, "oracle labels", "present", _ORACLE_LABELS, "{}(s|ids?)?"),
    Rule("labels", _ORACLE, "labels", "filled", _LABELS, _HOLDS),
    *_flags("access", _ORACLE, "a flag that lets labels reach the system", _ABOUT_LABELS, "in ranking"),
    Rule("bodies", _BODY, "a proof, provider or private body", "present", _BODIES, "{}"),
    Rule("bodies", _BODY, "a proof, provider or private body", "filled", _BODIES, _HOLDS),
    *_flags("bodies", _BODY, "a flag that allows a proof, provider or private body", _ABOUT_BODIES),
    *_flags("tuning", _TUNING, "a flag for tuning on the test split", _ABOUT_TUNING, "tuning", "tuned"),
    Rule("tuning", _TUNING, "the test split as a source for tuning", "test", _SOURCES, ".*{}(s|split)?"),
    Rule(
        "shots", "RING2_TEST_SPLIT_USED", "the test split as a source of examples", "test", _SHOTS, ".*{}s?"
    ),
    Rule(
        "overclaim",
        _OVERCLAIM,
        "a claim that these records cannot support",
        "true",
        ("claimed", "authorized", "authorised", "authority"),
        _ABOUT_CLAIMS + _NO_DENIAL + ".*{}",
    ),
)
