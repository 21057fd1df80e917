"""Finds the secrets that can be told by their shape alone: tokens, private keys and passwords in URLs.

Every pattern starts with literal text, which is what makes the search quick. No match spans lines.
"""

import re
from collections.abc import Iterator, Set

from tenon.text.secrets.heuristics import (
    digit_groups,
    is_distinctive,
    is_ordinary,
    looks_random,
    names_a_credential,
)

Span = tuple[int, int]

_SHORT = 300  # characters, as in a title, for which one rough search is quicker than all the exact ones
_ANY_SHAPE = re.compile(r"[:=]|\S{16}")

# Each token's prefix, and the pattern of what follows it.
_TOKEN_SHAPES = {
    "sk-": r"[\w-]{20,}",  # Anthropic, OpenAI and many like them
    "sk_": r"(?:live|test)_[\w-]{16,}",  # Stripe
    "rk_": r"(?:live|test)_[\w-]{16,}",
    "whsec_": r"[\w+/]{24,}=*",
    "gh": r"[pousr]_\w{20,}",  # GitHub
    "github_pat_": r"\w{22,}",
    "glpat-": r"[\w-]{20,}",  # GitLab
    "xox": r"[abeprs]-\d[\w-]{12,}",  # Slack
    "xapp-": r"\d-[\w-]{20,}",
    "hooks.slack.com/services/": r"T\w+/B\w+/\w{16,}",
    "AKIA": r"[A-Z0-9]{16}\b",  # AWS
    "ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{30,}",  # Google
    "GOCSPX-": r"[\w-]{20,}",
    "ya29.": r"[\w-]{30,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "pypi-": r"AgE[\w-]{30,}",
    "hf_": r"[A-Za-z0-9]{30,}",  # Hugging Face
    "gsk_": r"[A-Za-z0-9]{30,}",  # Groq
    "xai-": r"[A-Za-z0-9]{30,}",
    "SG.": r"[\w-]{20,40}\.[\w-]{20,}",  # SendGrid
    "dop_v1_": r"[0-9a-f]{40,}",  # DigitalOcean
    "shpat_": r"[0-9a-fA-F]{32}",  # Shopify
    "hvs.": r"[A-Za-z0-9][\w-]{40,}",  # Vault
    "AGE-SECRET-KEY-": r"1[A-Z0-9]{40,}",
    "eyJ": r"[\w-]{10,500}+\.eyJ[\w-]{10,}\.[\w-]{10,}",  # a JSON web token
}
_TOKENS = {prefix: re.compile(re.escape(prefix) + rest, re.ASCII) for prefix, rest in _TOKEN_SHAPES.items()}

_URL_CREDENTIALS = re.compile(r"""://([^\s/:@"'<>]{0,300})(?::(?!\d+[?#])([^\s/"'<>]{1,300}))?@(?=[\w\[])""")
_SAMPLE_PASSWORD = re.compile(r"(?i:pass|password|passwd|pwd|secret|token|x-oauth-basic)|%s|[{$].*")
_AUTHORIZATION = re.compile(rb"(?:earer|asic) ([\w.+/~-]{16,}=*)")

_ASSIGNED = rb"""[\w]{0,11}\\?["']?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}(\\?["']|)([^\s"'`\\&,;]{1,2000})"""
_NAME_PARTS = (b"key", b"token", b"secret", b"pass", b"pw", b"credential", b"_pat")
_ASSIGNMENTS = [re.compile(part + _ASSIGNED) for part in _NAME_PARTS]
# As in `PASSWORD = "…"`, `'PASSWORD': '…'` and PHP's `define('DB_PASSWORD', '…')`.
_QUOTED = rb"""\w{0,11}(["']?[ \t]{0,20}(?:=>|[:=])|["'],)[ \t]{0,20}(["'])((?:(?!\2)\S){8,300})\2"""
_QUOTED_PASSWORDS = [re.compile(part + _QUOTED) for part in (b"pass", b"secret")]
_MADE_UP = re.compile(r"pass|secret|test|fake|mock|123|\A[{<$%]", re.IGNORECASE)
_NAME_START = re.compile(r"[A-Za-z0-9_-]*\Z")
_NAME_END = re.compile(r"\w*", re.ASCII)
_SAMPLE = re.compile("example|sample|dummy|placeholder|change.?me", re.IGNORECASE)
_CODE = re.compile(r"[(\[{<]|^[A-Za-z_]\w*\.[A-Za-z_]")

_KEY_MARKER = re.compile(r"PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"\\[nr]|([A-Za-z0-9][A-Za-z0-9+/]{39,}=*)")
_LAST_KEY_LINE = re.compile(r"""\\[nr]|([A-Za-z0-9][A-Za-z0-9+/]{3,}=*)(?=\\[nr]|["']?[ \r]*\n)""")
_LONGEST_KEY = 50_000  # characters
_KEY_LINE_GAP = 300  # characters between two lines of a key, for a line number or a file's name


def shaped_secrets(text: str, weak: Set[tuple[str, str]] = frozenset()) -> Iterator[Span]:
    """Yield where the secrets are. `weak` holds names with values that are secret only under that name."""
    if len(text) < _SHORT and not _ANY_SHAPE.search(text):
        return
    # One byte stands for each character, so that the positions stay the same.
    lowered = text.encode("ascii", "replace").lower()
    yield from _tokens(text)
    yield from _url_passwords(text)
    yield from _authorizations(text, lowered)
    yield from _assigned_secrets(text, lowered, weak)
    yield from _quoted_passwords(text, lowered)
    yield from _private_key_lines(text)


def has_private_key(text: str) -> bool:
    return bool(_KEY_MARKER.search(text))


def _tokens(text: str) -> Iterator[Span]:
    for prefix, pattern in _TOKENS.items():
        if prefix not in text:
            continue
        for found in pattern.finditer(text):
            before = text[max(found.start() - 2, 0) : found.start()]
            is_inside_a_word = before[-1:].isascii() and before[-1:].isalnum() and not before.startswith("\\")
            is_a_name = found[0].startswith("sk-") and found[0].islower() and not looks_random(found[0])
            if not (is_inside_a_word or is_a_name):
                yield found.span()


def _url_passwords(text: str) -> Iterator[Span]:
    for found in _URL_CREDENTIALS.finditer(text):
        user, password = found.groups()
        if looks_random(user):
            yield found.span(1)
        if password and not (_SAMPLE_PASSWORD.fullmatch(password) or is_ordinary(password)):
            yield found.span(2)


def _authorizations(text: str, lowered: bytes) -> Iterator[Span]:
    if b"earer " not in lowered and b"authorization" not in lowered:
        return
    for found in _AUTHORIZATION.finditer(lowered):
        if looks_random(text[found.start(1) : found.end(1)]):
            yield found.span(1)


def _assigned_secrets(text: str, lowered: bytes, weak: Set[tuple[str, str]]) -> Iterator[Span]:
    for pattern in _ASSIGNMENTS:
        for found in pattern.finditer(lowered):
            start, end = _name_around(text, found.start())
            name = text[start:end].lstrip("-")
            value = text[found.start(2) : found.end(2)]
            is_in_connection_string = text[max(start - 1, 0)] == ";"
            is_variable = (name.isupper() or is_in_connection_string) and text[end] == "="
            if (name, value) in weak or _is_literal_secret(name, value, bool(found[1]), is_variable):
                yield found.span(2)


def _quoted_passwords(text: str, lowered: bytes) -> Iterator[Span]:
    """Yield quoted secrets: passwords that people chose, and keys that are full of punctuation."""
    for pattern in _QUOTED_PASSWORDS:
        for found in pattern.finditer(lowered):
            start, end = _name_around(text, found.start())
            name = text[start:end]
            value = text[found.start(3) : found.end(3)]
            if not names_a_credential(name) or (found[1].endswith(b",") and not name.isupper()):
                continue
            is_sample = _MADE_UP.search(value) or _SAMPLE.search(value) or is_ordinary(value)
            if digit_groups(value) >= 4 or (digit_groups(value) and not is_sample):
                yield found.span(3)


def _name_around(text: str, position: int) -> Span:
    start = _NAME_START.search(text, max(position - 60, 0), position)
    end = _NAME_END.match(text, position)
    assert start and end
    return start.start(), end.end()


def _is_literal_secret(name: str, value: str, is_quoted: bool, is_variable: bool) -> bool:
    """Tell whether a value is one that no programmer would have written. Code assigns to such names too."""
    if not digit_groups(value) or _CODE.search(value) or is_ordinary(value):
        return False
    if _SAMPLE.search(value) and not looks_random(value):
        return False
    if is_variable and names_a_credential(name):
        return is_distinctive(value) and not (value.isidentifier() and value.isupper())
    if not (names_a_credential(name, any_key=is_variable) and looks_random(value)):
        return False
    return is_quoted or is_variable or digit_groups(value) >= 3


def _private_key_lines(text: str) -> Iterator[Span]:
    """Yield each line of a key as a secret, since line numbers or a diff's signs may stand between them."""
    for marker in _KEY_MARKER.finditer(text):
        opening = text.rfind("-----", max(marker.start() - 30, 0), marker.start())
        if text.startswith("-----BEGIN", opening):
            yield from _key_lines_after(text, marker.end())
        elif text.startswith("-----END", opening):
            yield from _key_lines_before(text, opening)


def _key_lines_after(text: str, position: int) -> Iterator[Span]:
    next_marker = text.find("-----", position, position + _LONGEST_KEY)
    end = position + _LONGEST_KEY if next_marker < 0 else next_marker
    for found in _KEY_LINE.finditer(text, position, end):
        if found.start() - position > _KEY_LINE_GAP:
            return
        if found[1]:
            position = found.end()
            yield found.span()


def _key_lines_before(text: str, end: int) -> Iterator[Span]:
    """Yield the lines above a key's end marker, since a search or a diff may show it without its start."""
    start = max(end - _KEY_LINE_GAP, 0)
    start = max(start, text.rfind("-----", start, end - 1))
    lines = [found.span() for found in _KEY_LINE.finditer(text, start, end) if found[1]]
    yield from lines
    if lines:
        yield from (found.span() for found in _LAST_KEY_LINE.finditer(text, lines[-1][1], end) if found[1])
