"""The signatures of the functions and types whose names stand near the cursor."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import PurePath
from textwrap import dedent

from tenon.text.line_ends import with_line_end
from tenon.workspace.readers.definitions import GRAMMARS, Definition, definitions

_NAME = re.compile(r"[^\W\d]\w+")
_TYPE = re.compile(r"[^(]*\b(?:class|record) |[^(]*\b(?:struct|interface|enum|type|trait|impl|union)\b[^(]*$")
_MOST_LINES = 16  # of one signature
_MOST_ALIKE = 3  # definitions of one name; with more, most are not the one that is meant


def signatures_near(files: Mapping[str, str], before: str, after: str) -> list[tuple[str, str]]:
    """Return signatures with their files' labels, those of the names nearest to the cursor first.

    `files` has texts by label. This parses them, so call it in a thread.
    """
    upwards = reversed(_NAME.findall(before[-1500:]))
    names = dict.fromkeys([*upwards, *_NAME.findall(after[:300])])
    found: dict[str, list[tuple[str, str]]] = {name: [] for name in names}
    for label, text in files.items():
        for name, signature in _signatures(text, PurePath(label).suffix):
            if name in found:
                found[name].append((label, signature))
    return [entry for entries in found.values() if len(entries) <= _MOST_ALIKE for entry in entries]


@lru_cache(32)
def _signatures(text: str, suffix: str) -> list[tuple[str, str]]:
    """Return the name and the signature of each definition. A type's has its fields and methods too."""
    if suffix not in GRAMMARS:
        return []
    lines = with_line_end(text).split("\n")
    in_file = definitions(text, GRAMMARS[suffix])
    types = {definition.names for definition in in_file if _TYPE.match(definition.signature)}
    signatures = []
    for index, definition in enumerate(in_file):
        is_local = len(definition.names) > 1 and definition.names[:-1] not in types
        if is_local and suffix not in (".cs", ".cpp", ".h", ".hpp", ".rb"):  # These have namespaces.
            continue
        if definition.names in types:
            shown = _type_lines(definition, in_file[index + 1 :], lines)
        else:
            shown = _header(definition, lines)
        name = re.split(r"[.:]", definition.names[-1])[-1]
        signatures.append((name, dedent("\n".join(shown[:_MOST_LINES]))))
    return signatures


def _type_lines(definition: Definition, later: Sequence[Definition], lines: Sequence[str]) -> list[str]:
    """Return a type's lines up to its first method, and then the headers of its methods."""
    members = [
        member for member in later if member.names[:-1] == definition.names and member.last <= definition.last
    ]
    end = members[0].first - 1 if members else definition.last
    shown = [line for line in lines[definition.first - 1 : end] if line.strip()][: _MOST_LINES // 2 + 2]
    return shown + [line for member in members for line in _header(member, lines)]


def _header(definition: Definition, lines: Sequence[str]) -> list[str]:
    """Return a function's lines from its name to the end of its parameters."""
    header: list[str] = []
    depth = 0
    for line in lines[definition.first - 1 : definition.last]:
        if header or line.strip().startswith(definition.signature[:20]):
            header.append(line)
            depth += line.count("(") - line.count(")")
            if depth <= 0:
                break
    return [line[:200].removesuffix(" {") for line in header]
