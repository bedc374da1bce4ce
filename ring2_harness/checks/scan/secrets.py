"""Credentials, canaries and host paths."""

import json
import re
from collections.abc import Iterable

from ring2_harness.checks.scan.detector import Detector, Hit
from ring2_harness.checks.scan.text import plain

SECRET = "RING2_SECRET_FOUND"
HOST_PATH = "RING2_HOST_PATH"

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
    rb"(?:api|access|secret|private|auth|subscription|openai|anthropic)[_ -]?keys?|client[_ -]?secret"
    rb"|(?:access|auth|api|bearer|refresh|session|hf|hub|github|gh|bot|secret)[_ -]?token|authorization"
)
# Everyday words. Outside a quoted field they count only with a value that looks drawn at random.
_WORD_NAMES = rb"secret|passw(?:or)?d|passphrase|credentials?"
_NAMES = _KEY_NAMES + b"|" + _WORD_NAMES
_JOIN = rb""" *["']? *[:=] *\s*\[?\s*["']? *(?:(?:bearer|basic|token) +)?"""
_VALUE = rb"""[^\s"',;&]"""
_ASSIGNMENT = re.compile(
    rb"(?:(?P<key>%b)|(?P<word>%b)|token)(?P<join>%b|[\s\"',]+)(?P<value>%b+)(?P<rest> *[\"']?)"
    % (_KEY_NAMES, _WORD_NAMES, _JOIN, _VALUE),
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    rb"""(?:sk-|hf_)?(?:
        none|null|true|false|empty|unset|unused|required|optional|string|default|bearer|secret|password
        |(?:dummy|placeholder|redacted|hidden|masked|example|sample|changeme|test|fake|mock|local|my|api)
            (?:[_-]?(?:api|key|token|value|secret|password))*
        |(?:your|insert|replace|enter|put|not|no)[_-]?[a-z_-]*|lm-studio|ollama|token-abc123
        |.*(?:\*\*\*|\.\.\.|xxxxx|\xe2\x80\xa6|example(?:key)?$).*|(.)\1*
        |[$%<{\[(/~].*|(?:env|os\.environ|process\.env)[:./\[].*|https?://[^@]*
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_VARIABLE = re.compile(
    rb"[A-Z]+[0-9]?(?:_[A-Z]*[0-9]{0,2})+|(?i:[a-z_.]*(?:key|token|secret|password)(?:_env)?)"
)
_CODE = re.compile(rb"[A-Za-z_.]+[0-9]?[)\]}:`]*|[\w.]+[(\[].*")

_HOME = (
    rb"(?:^|[\s\"'=:(,\[])/(?:Users|home|root|mnt|scratch|Volumes|nfs|gpfs|lustre)/\w"
    rb"|\b[a-z]:[\\/]+Users[\\/]"
)


def names_credential(name: bytes) -> bool:
    return re.search(rb"(?:%b|token)\s*$" % _NAMES, name, re.IGNORECASE) is not None


def detectors(canaries: Iterable[str]) -> list[Detector]:
    found = [
        Detector(rb"(?:%b)%b%b{6}" % (_NAMES, _JOIN, _VALUE), _judge_assignment),
        Detector(rb"token%b[\w.+/=-]{20}" % _JOIN, _judge_assignment),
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
                and not _PLACEHOLDER.fullmatch(key)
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
    value, join = match["value"], match["join"]
    if len(value) < 6 or _PLACEHOLDER.fullmatch(value) or _VARIABLE.fullmatch(value):
        return False
    quotes = join.count(b'"') + join.count(b"'")
    if quotes and match["rest"] == b" " and not re.search(rb"[0-9]", value):
        return False  # the first word of a sentence
    if match["key"]:
        # Unquoted, it may be program text: api_key=args.key
        return quotes > 0 or not _CODE.fullmatch(value)
    if match["word"] and quotes == 2 and b":" in join:
        return True
    runs = re.findall(rb"[0-9]+", value)
    return len(value) >= 16 and len(runs) >= 3 and bool(re.fullmatch(rb"(?=.*[A-Za-z])[\w.+/=!@#-]+", value))


def _canary(canary: str, message: str) -> list[Detector]:
    forms = (
        canary.encode(),
        json.dumps(canary)[1:-1].encode(),
        canary.encode("utf-16-le"),
        canary.encode("utf-16-be"),
    )
    hit = Hit("RING2_CANARY_FOUND", message, canary.encode())
    patterns = {
        rb"\s+".join(b"".join(b"\\x%02x" % c for c in word) for word in plain(form).split()) for form in forms
    }
    return [Detector(pattern, lambda text, end: hit) for pattern in sorted(patterns) if pattern]
