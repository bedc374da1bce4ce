"""Credentials, canaries and host paths."""

import json
import re
from collections.abc import Iterable

from ring2_harness.checks.scan import values
from ring2_harness.checks.scan.detector import Detector, Hit
from ring2_harness.checks.scan.text import plain

SECRET = "RING2_SECRET_FOUND"
HOST_PATH = "RING2_HOST_PATH"
_CANARY = "RING2_CANARY_FOUND"
CODES = (SECRET, HOST_PATH, _CANARY)

# Ring-2's own tooling plants these in material that must never be exported.
_SENTINELS = [
    f"SYNTHETIC_{kind}_SENTINEL"
    for kind in (
        *("RAW_SEED_BODY", "PROVIDER_PAYLOAD_BODY", "RELEASE_PACKET_BODY", "OPERATOR_THREAD_BODY"),
        *("HUD_BROWSER_COCKPIT_STATE", "NON_PUBLIC_SOURCE_BODY"),
    )
]

# Kingfisher reports these only beside a second half or in one exact length. Alone, they still leak.
_SHAPES = {
    "an AWS access key id": rb"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "an API key": rb"sk-(?:(?:proj|ant|svcacct|admin|or)-[\w-]{24}|[A-Za-z0-9]{24})",
    "a Hugging Face token": rb"hf_[A-Za-z0-9]{30}",
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{36}",
}
_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/]{160}")

_KEY_NAMES = (
    rb"(?:api|access|secret|private|auth|subscription|openai|anthropic|openrouter|together|azure|gemini|wandb)"
    rb"[_ -]?keys?|(?:client|api)[_ -]?secret"
    rb"|(?:access|auth|api|bearer|refresh|session|hf|hub|github|gh|bot|secret)[_ -]?token"
)
# Everyday words, which count as names only in a field of the records themselves.
_WORD_NAMES = rb"secret|passw(?:or)?d|passphrase|credentials?|authorization"
# These mostly mean something else, so they count only with a value that looks drawn at random.
_VAGUE_NAMES = rb"token|cookie|auth|bearer|_pwd|_pass|[?&]key"
_NAMES = _KEY_NAMES + b"|" + _WORD_NAMES
_SUFFIX = rb"(?:_?(?:[0-9]|value|prod))?"
# The first form is {"api_key": {"value": ...}}, or {"name": "API_KEY", "value": ...}.
_JOIN = rb"""(?: *"[:,]\s*\{?\s*"value *":| *["']? *[:=])\s*\[?\s*["']? *"""
_JOIN_ONCE = _JOIN.replace(b"*", b"*+")  # Python would try every way to share out a run of blanks
_SCHEME = rb"(?:(?:bearer|basic|token) +)?"
_VALUE = rb"""[^\s"',;&]"""
_ASSIGNMENT = re.compile(
    rb"(?:(?P<key>%b)|(?P<word>%b)|%b)%b" % (_KEY_NAMES, _WORD_NAMES, _VAGUE_NAMES, _SUFFIX)
    + rb"(?P<join>%b|[\s\"',]+)(?P<scheme>%b)(?P<value>%b+)(?P<rest> *[\"']?)"
    % (_JOIN_ONCE, _SCHEME, _VALUE),
    re.IGNORECASE,
)
# Tokens that keep a place in a list, and give no access.
_CURSOR = re.compile(rb"(?:page|next|continuation|idempotency|sync|cursor)[_-]?\Z", re.IGNORECASE)

_HOME = (
    rb"(?:^|[\s\"'=:(,\[])/(?:Users|home|root|mnt|scratch|Volumes|nfs|gpfs|lustre)/\w"
    rb"|\b[a-z]:[\\/]+Users[\\/]"
)


def names_credential(name: bytes) -> bool:
    return re.search(rb"(?:%b|%b)%b\s*$" % (_NAMES, _VAGUE_NAMES, _SUFFIX), name, re.IGNORECASE) is not None


def detectors(canaries: Iterable[str]) -> list[Detector]:
    found = [
        Detector(rb"(?:%b)%b%b%b%b{6}" % (_NAMES, _SUFFIX, _JOIN, _SCHEME, _VALUE), _judge_assignment),
        Detector(rb"(?:(?:%b)%b%b|bearer )[\w.+/=-]{16}" % (_VAGUE_NAMES, _JOIN, _SCHEME), _judge_assignment),
        Detector(rb"--[\w-]*(?:%b|token)[\s\"',]+%b{6}" % (_NAMES, _VALUE), _judge_assignment),
        Detector(_HOME, lambda text, end: Hit(HOST_PATH, "A path on someone's machine appears here.")),
        *(_shape(what, pattern) for what, pattern in _SHAPES.items()),
    ]
    for number, canary in enumerate(canaries, 1):
        found += _canary(canary, f"Canary {number} of the policy appears here.")
    return found + [d for text in _SENTINELS for d in _canary(text, "A Ring-2 sentinel appears here.")]


def inside_base64(text: bytes, start: int, length: int) -> bool:
    """A long Base64 string holds every short shape sooner or later."""
    return length < 80 and _BASE64_RUN.search(text, max(start - 159, 0), start + 160) is not None


def _shape(what: str, pattern: bytes) -> Detector:
    exact = re.compile(rb"(?<![A-Za-z0-9])(?:%b)[\w-]*" % pattern)

    def judge(text: bytes, end: int) -> Hit | None:
        for match in exact.finditer(text, max(end - 60, 0), end + 400):
            key = match[0]
            if (
                match.end() >= end
                and not values.is_stand_in(key)
                and not inside_base64(text, match.start(), 0)
            ):
                return Hit(SECRET, f"This looks like {what}.", key)
        return None

    # A shorter repeat compiles much faster, and the judge applies the whole pattern anyway.
    return Detector(b"(?-i)" + re.sub(rb"\{[0-9]+\}(?:\\b)?", b"{8}", pattern), judge)


def _judge_assignment(text: bytes, end: int) -> Hit | None:
    start = max(end - 120, 0)
    while (match := _ASSIGNMENT.search(text, start, end + 400)) and match.start() < end:
        if match.start("value") < end <= match.end("value") and _real_looking(match):
            return Hit(SECRET, "A field or argument named like a credential has a value.", match["value"])
        start = match.start() + 1
    return None


def _real_looking(match: re.Match[bytes]) -> bool:
    """The surer it is that the name means a credential, the less is asked of the value."""
    value, join, key, word = match["value"], match["join"], match["key"], match["word"]
    if len(value) < 6 or values.is_stand_in(value):
        return False
    if not key and _CURSOR.search(match.string, max(match.start() - 16, 0), match.start()):
        return False
    if values.looks_random(value):
        return True
    quotes = join.count(b'"') + join.count(b"'")
    if quotes and match["rest"] == b" " and not re.search(rb"[0-9]", value):
        return False  # the first word of a sentence
    # An escaped quote has a blank before it: that is text in a string, such as a program.
    own_field = join.startswith(b'"') and b":" in join and quotes > 1
    if word and not match["scheme"]:
        return own_field and (word.lower().startswith(b"pass") or not values.is_wording(value))
    if not (key or word) or (key and b" " in key and not own_field):
        return False  # "the private key: 2753" is prose
    return join.rstrip().endswith((b'"', b"'")) or not values.is_code(value)


def _canary(canary: str, message: str) -> list[Detector]:
    forms = (
        canary.encode(),
        json.dumps(canary)[1:-1].encode(),
        canary.encode("utf-16-le"),
        canary.encode("utf-16-be"),
    )
    hit = Hit(_CANARY, message, canary.encode())
    patterns = {
        rb"\s+".join(b"".join(b"\\x%02x" % c for c in word) for word in plain(form).split()) for form in forms
    }
    return [Detector(pattern, lambda text, end: hit) for pattern in sorted(patterns) if pattern]
