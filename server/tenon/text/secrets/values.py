"""Picks the secret values out of secret files, settings files and variables."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from tenon.text.secrets.heuristics import (
    is_distinctive,
    is_ordinary,
    looks_random,
    may_name_a_secret,
    names_a_credential,
    names_something_ordinary,
)
from tenon.text.secrets.patterns import shaped_secrets

_MOST_UNNAMED = 200  # random values in a file; one with more holds data, such as checksums
_PAIR = re.compile(
    r"""(?<![\w.-])([A-Za-z_][\w.-]{0,100})["']?[ \t]*[:=](?!//)[ \t]*"""
    r"""(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[][^\r\n]*))"""
)
_QUOTE = re.compile(r"""\\?["']""")
# The look-behinds try each run only from its start, which keeps the time linear.
_COMMENT = re.compile(r"(?<!\s)\s+#.*|(?<![,;\s])[,;\s]+\Z")
_ELEMENT = re.compile(r"<([\w.-]+)>([^<\n]+)</")
_OPTION = re.compile(r"""--([\w-]{1,100}+)["'],\s*["']([^"'\n]+)""")
_NETRC_PASSWORD = re.compile(r"\b(password)\s+(\S+)")
_PGPASS_PASSWORD = re.compile(r"^(?:[^:\n]*:){4}(\S+)", re.MULTILINE)
_LONE_WORD = re.compile(r"^[ \t]*([^\s=:]+=*)[ \t\r]*$", re.MULTILINE)
# In settings, such a value often refers to a secret that is kept elsewhere.
_NAME_OF_A_SECRET = re.compile(r"(?:[a-z]+[-_])+(?:secret|token|password|credential)s?")
_COMMIT_ID = re.compile("[0-9a-f]{40}")
_URL_PARTS = re.compile(r"[/?&=@:#]")


@dataclass
class SecretValues:
    distinctive: set[str] = field(default_factory=set)  # hidden wherever they occur
    weak: set[tuple[str, str]] = field(default_factory=set)  # each hidden only after its name


def in_variables(variables: Iterable[tuple[str, str]]) -> SecretValues:
    pairs = list(variables)
    values = _from_pairs(pairs, any_key=True, any_name=False)
    values.distinctive.update(_by_shape("\n".join(value for _, value in pairs)))
    return values


def in_settings(text: str) -> SecretValues:
    """Return the secrets of a file in which most values are none."""
    values = _from_pairs(list(_pairs(text)), any_key=False, any_name=False)
    values.distinctive.update(_by_shape(text))
    return values


def in_secret_file(name: str, text: str) -> SecretValues:
    """Return the secrets of a file that exists to hold them, or of some of its lines."""
    pairs = list(_pairs(text))
    if "env" in name or "vars" in name:
        pairs += _dotenv_pairs(text)
    if "netrc" in name:
        pairs += _NETRC_PASSWORD.findall(text)
    if "pgpass" in name:
        pairs += [("password", password) for password in _PGPASS_PASSWORD.findall(text)]
    if len(text.split()) == 1 and not pairs:
        pairs.append(("secret", text.strip()))
    pairs += [("", word) for word in _LONE_WORD.findall(text) if not word.endswith("=") or len(word) > 40]
    values = _from_pairs(pairs, any_key=True, any_name=True)
    values.distinctive.update(_by_shape(text))
    return values


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    """Yield the names and values of JSON, YAML, TOML, INI or XML, even from a part of a file."""
    for found in _PAIR.finditer(text):
        name, in_double_quotes, in_single_quotes, bare = found.groups("")
        before = text[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]
        if _QUOTE.search(before):  # The pair stands inside a string, and ends with it.
            bare = _QUOTE.split(bare)[0]
        yield name, in_double_quotes or in_single_quotes or _COMMENT.sub("", bare)
    yield from _ELEMENT.findall(text)
    yield from _OPTION.findall(text)


def _dotenv_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Yield the values as a program gets them, with escapes resolved and over several lines."""
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value


def _from_pairs(pairs: list[tuple[str, str]], *, any_key: bool, any_name: bool) -> SecretValues:
    values = SecretValues()
    unnamed = set[str]()
    # A password for development is often the name of the database too.
    ordinary = {value for name, value in pairs if names_something_ordinary(name)}
    for name, value in _by_line(pairs):
        is_candidate = any_name or may_name_a_secret(name)
        if not is_candidate or names_something_ordinary(name) or is_ordinary(value):
            continue
        if "://" in value:
            unnamed.update(filter(looks_random, _URL_PARTS.split(value)[4:]))
        elif _COMMIT_ID.fullmatch(value) and name and not may_name_a_secret(name):
            continue
        elif not names_a_credential(name, any_key=any_key):
            unnamed.update(filter(looks_random, value.split()))
        elif (
            is_distinctive(value)
            and value not in ordinary
            and (any_key or not _NAME_OF_A_SECRET.fullmatch(value))
        ):
            values.distinctive.add(value)
        else:
            values.weak.add((name.rpartition(".")[2], value))
    if len(unnamed) <= _MOST_UNNAMED:
        values.distinctive |= unnamed
    return values


def _by_line(pairs: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for name, value in pairs:
        lines = re.split(r"[\r\n]|\\n", value) if "-----" in value else value.splitlines()
        for line in lines:
            if not line.startswith("-----"):
                yield name, line.strip()


def _by_shape(text: str) -> Iterator[str]:
    for start, end in shaped_secrets(text):
        # A program prints a URL's password without its escapes.
        yield from filter(is_distinctive, (text[start:end], unquote(text[start:end])))
