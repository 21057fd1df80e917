"""Whether a file still parses after an edit. It needs no editor."""

import ast
import json
import tomllib
import warnings
from pathlib import PurePath

from tenon.text.display import one_line
from tenon.text.line_ends import with_line_end
from tenon.workspace.readers.definitions import GRAMMARS, Grammar, parse

MOST_CHARACTERS = 1_000_000


def new_syntax_error(path: PurePath, before: str | None, after: str) -> str:
    """Return the syntax error that an edit has brought in, or an empty string.

    A text that did not parse before has no new error: it may be a template, or newer than the parser.
    """
    suffix = path.suffix.lower()
    if max(len(before or ""), len(after)) > MOST_CHARACTERS:
        return ""
    error = _error(suffix, after)
    if not error or (before and _error(suffix, before)):
        return ""
    return one_line(error, 300)


def _error(suffix: str, text: str) -> str:
    text = with_line_end(text).removeprefix("\ufeff")
    try:
        if suffix in GRAMMARS:
            return _in_source(text, GRAMMARS[suffix])
        if suffix in (".yaml", ".yml"):
            return _in_yaml(text)
        if suffix == ".json" and text.strip():
            json.loads(text)
        elif suffix == ".toml":
            tomllib.loads(text)
    except ValueError as error:
        return str(error)
    except (RecursionError, MemoryError):
        pass
    return ""


def _in_source(text: str, grammar: Grammar) -> str:
    node = parse(text, grammar)
    if grammar.package == "python":
        error = _in_python(text, suspect=node.has_error)
        if error is not None:
            return error
    if not node.has_error:
        return ""
    while not node.is_error:
        child = next((child for child in node.children if child.has_error), None)
        if child is None:
            break
        node = child
    line = node.start_point[0] + 1
    return f"`{node.type}` is missing on line {line}" if node.is_missing else f"it breaks at line {line}"


def _in_python(text: str, *, suspect: bool) -> str | None:
    """Return Python's own verdict, which is worded better and sees indentation, or None to ignore it.

    Alone, Python would object to the syntax of a newer version.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        if suspect or isinstance(error, IndentationError):
            return f"{error.msg} on line {error.lineno}"
        return None
    return ""


def _in_yaml(text: str) -> str:
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.YAMLError as error:
        return " ".join(str(error).replace('in "<unicode string>",', "at").split())
    return ""
