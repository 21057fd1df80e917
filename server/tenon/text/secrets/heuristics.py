"""Tells the names and values of secrets from ordinary ones."""

import re

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH(?!OR_)|COOKIE|WEBHOOK|(?:^|_)(?:PASS|PAT|DSN)$|._PWD?$",
    re.IGNORECASE,
)
_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")
_CREDENTIAL_NAME = re.compile(
    r"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|CREDENTIALS?|(?:^|_)(?:PASS|PAT)|._PWD?"
    r"|(?:API|ACCESS|ACCOUNT|SECRET|PRIVATE|SIGNING|ENCRYPTION|MASTER|LICENSE|AUTH)_?KEY)"
    r"(?:_?\d+|_(?:BASE|PROD|PRODUCTION|STAGING|DEV|TEST|LIVE|OLD|NEW))?$"
)
_DESCRIPTIVE_NAME = re.compile(
    r"(?:^|_)(?:ID|NAME|USER|USERNAME|EMAIL|HOST|HOSTNAME|DOMAIN|PORT|PATH|FILE|DIR|SOCK|DB|DATABASE|BUCKET"
    r"|REGION|PROJECT|IMAGE|TAG|MODEL|VERSION|COMMIT|SHA|REV|REVISION|BRANCH|CHECKSUM|INTEGRITY)$"
)
_NOT_A_LITERAL = re.compile(
    r"""\$\{.*|\$\(.*|\$[A-Z_]+|%\w+%|\{\{.*|<.*>|\[secret-.*  # a reference to a value
    | [A-Za-z_][\w.]*[(\[].*[)\]]  # code
    | (?:process\.env|os\.environ|var|local|secrets|self|this)\..*
    | (?i:true|false|yes|no|on|off|null|none|nil|localhost)
    | [~^<>=v]*\d+(?:\.\d+)+(?:-[a-z][\w.]*)?  # a version or an IP address
    | \d{1,5} | \W*
    | (?i:your[-_ ].*|.*[-_ ]here|.*x{6}.*)  # a sample""",
    re.VERBOSE,
)
_PATH = re.compile(r"(?:[~.]{0,2}/|[A-Za-z]:\\)[\w .@/\\-]*")
_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z_. -]+|[A-Z_]+")
_DIGITS = re.compile(r"\d+")


def may_name_a_secret(name: str) -> bool:
    """Tell whether a variable or a setting may hold a secret. This errs towards yes."""
    return bool(_SECRET_NAME.search(name))


def names_a_credential(name: str, *, any_key: bool = False) -> bool:
    """Tell whether the name says that its value is a secret, as `DB_PASSWORD` and `apiKey` do.

    In code and settings, a bare "key" is usually that of a table or a keyboard, so it needs `any_key`.
    """
    words = _in_words(name)
    if any_key and words.endswith("KEY") and not words.endswith(("PUBLIC_KEY", "PRIMARY_KEY", "CACHE_KEY")):
        return True
    return bool(_CREDENTIAL_NAME.search(words))


def names_something_ordinary(name: str) -> bool:
    """Tell whether the name ends as `TOKEN_FILE` and `GIT_COMMIT` do."""
    return bool(_DESCRIPTIVE_NAME.search(_in_words(name)))


def is_ordinary(value: str) -> bool:
    """Tell whether a value is no secret under any name: a flag, a port, a path, code or a reference."""
    if _NOT_A_LITERAL.fullmatch(value):
        return True
    # A key in base64 can start with a slash.
    return bool(_PATH.fullmatch(value)) and not (looks_random(value) and "." not in value)


def looks_random(value: str) -> bool:
    """Tell whether a value looks generated, and not written by a person."""
    if len(value) < 16 or " " in value:
        return False
    if _UUID.search(value) or any(not run.isalpha() and not run.isdigit() for run in _RUN.findall(value)):
        return True
    return digit_groups(value) >= 3 and value not in (value.lower(), value.upper())


def is_distinctive(value: str) -> bool:
    """Tell whether a secret can be hidden wherever it occurs. `postgres`, say, is also an ordinary word."""
    if _PLAIN_WORDS.fullmatch(value):
        return len(value) >= 12
    return len(value) >= (10 if value.isdigit() else 7)


def digit_groups(value: str) -> int:
    return len(_DIGITS.findall(value))


def _in_words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).strip("_").upper()
