"""The fields that a run may not hold. A format says which groups apply to which of its files."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

# Which values make a field a fault.
When = Literal["present", "filled", "true", "set", "false", "test"]


class Rule(NamedTuple):
    group: str
    code: str
    what: str
    when: When
    cues: Sequence[str]  # the key holds one of these, with anything but letters between its words
    key: str  # a pattern for the whole folded key, in which {} stands for a cue


_LOOKALIKES = str.maketrans("\u0430\u0435\u0456\u043e\u0440\u0441\u0443\u0445\u03bf", "aeiopcyxo")


def fold(key: str) -> str:
    """One form for proof_body, proofBody, "Proof Body" and their full-width twins."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", key).casefold())).translate(_LOOKALIKES)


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
# Only as a whole name: lean_proof_authority holds no proof.
_BODY_NAMES = (
    *("candidate body", "lean proof", "oracle proof", "gold proof", "reference proof", "proof script"),
    *("proof term", "provider response", "provider output"),
)
_ORACLE_LABELS = ("oracle needed premise", "oracle premise", "oracle label")
_LABELS = (*_ORACLE_LABELS, "needed premise", "gold premise", "gt premise", "ground truth premise")
_SOURCES = ("tuning split", "tune split", "tuned on", "tuning set", "selection split", "selected on")
_SHOTS = ("shot split", "shots split", "shot source", "shots from", "demo split", "exemplar split")
_GRANTS = ("allowed", "authorized", "authorised", "permitted")
_PERMITS = ("allow", *_GRANTS[1:], "enabled", "included", "exported", "visible")
_CLAIMS = ("claimed", "authorized", "authorised")
_DENIES = ("excluded", "withheld", "forbidden")

_NO_DENIAL = "(?!.*(exclu|withh|forbid|disallow|disabled|prohibit|without))(?!no|never)"
# A name such as proof_body_sha256 tells of a body without holding it.
_TELLS = "sha256|hash|digest|refs?|paths?|status|policy|role|kind|type|format|excluded|included|allowed"
_HOLDS = ".*{}(?!.*(" + _TELLS + ")$).*"
_ABOUT_BODIES = "(?=.*(proofbod|idealbody|private(source|bod)|providerpayload|candidatebody|bodytext|bodyin))"
_ABOUT_STATE = "(?=.*(accountsession|liveaccess))"
_ABOUT_LABELS = "(?=.*(label|neededpremise))(?=.*(ranking|provider|prompt|retriev|forward))"
# A tuned model's score on the test split, as in finetuned_test_accuracy, is no tuning on it.
_ABOUT_TUNING = (
    "(?=.*((?<!la)(?<!fas)(?<!shor)(?<!con)test(split|set|labels?|data|based|used|in|for|during|to|"
    "hyperparam(eter)?s?)*tun(e|ing)|(tun(ed?|ing)|trained)(on|with|against|us(es?|ed|ing))(the)?test))"
    "(?!.*(acc(uracy)?|score|loss|size|f1)$)"
)
_ABOUT_CLAIMS = (
    "(?=.*(benchmark|theoremproving|proofauthority|provider(output|call)|release|launch|lakeexec))"
)
_CLAIMING = _ABOUT_CLAIMS + _NO_DENIAL + ".*{}"
_UNSUPPORTED = "a claim that these records cannot support"


def _flags(group: str, code: str, what: str, about: str, *more: str) -> Iterator[Rule]:
    yield Rule(group, code, what, "true", (*_PERMITS, *more), about + _NO_DENIAL + ".*{}.*")
    yield Rule(group, code, what, "set", _GRANTS, about + _NO_DENIAL + ".*{}")
    yield Rule(group, code, what, "false", _DENIES, about + ".*{}.*")


RULES = (
    Rule("oracle", _ORACLE, "oracle labels", "present", _ORACLE_LABELS, "{}(s|ids?)?"),
    Rule("labels", _ORACLE, "labels", "filled", _LABELS, _HOLDS),
    *_flags("access", _ORACLE, "a flag that lets labels reach the system", _ABOUT_LABELS, "in ranking"),
    Rule("bodies", _BODY, "a proof, provider or private body", "present", _BODIES, "{}"),
    Rule("bodies", _BODY, "a proof, provider or private body", "filled", _BODIES, _HOLDS),
    Rule("bodies", _BODY, "a proof, provider or private body", "filled", _BODY_NAMES, "{}s?"),
    *_flags("bodies", _BODY, "a flag that allows a private body", _ABOUT_BODIES, "in receipt"),
    Rule("bodies", _BODY, "a flag that allows private state", "false", ["excluded"], _ABOUT_STATE + ".*{}"),
    *_flags(
        "tuning", _TUNING, "a flag for tuning on the test split", _ABOUT_TUNING, "tuning", "tune", "trained"
    ),
    Rule("tuning", _TUNING, "the test split as a source for tuning", "test", _SOURCES, ".*{}(s|split)?"),
    Rule(
        "shots", "RING2_TEST_SPLIT_USED", "the test split as a source of examples", "test", _SHOTS, ".*{}s?"
    ),
    Rule("overclaim", _OVERCLAIM, _UNSUPPORTED, "true", (*_CLAIMS, "authority"), _CLAIMING),
    Rule("overclaim", _OVERCLAIM, _UNSUPPORTED, "set", _CLAIMS, _CLAIMING),
    Rule("overclaim", _OVERCLAIM, _UNSUPPORTED, "true", ["authority above"], ".*{}.*"),
)

# A name may be split between an object and its member, as in {"tuning": {"split": "test"}}. Only these
# are joined: under "few_shot" or "fine_tuning", a split is as often the one that the result is for.
# By the name that they make: patterns for the two whole keys, where a blank is any separator.
SPLIT_NAMES = {
    "tuning split": (
        "(?:(?:hyper param(?:eter)?|hparam)s? )?tun(?:e|ing)(?: (?:config|settings))?"
        "|(?:model|checkpoint|prompt) selection",
        "splits?|set|on",
    ),
    "proof body": ("proof", "body|text"),
    "oracle premises": ("oracle", "(?:needed )?premise(?:s| ids)|labels"),
}
