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
    """Empty if the text parses, or did not before: it may be a template, or newer than the parser."""
    suffix = path.suffix.lower()
    if max(len(before or ""), len(after)) > MOST_CHARACTERS or not (error := _error(suffix, after)):
        return ""
    return "" if before and _error(suffix, before) else one_line(error, 300)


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
    if grammar.package == "python" and (error := _in_python(text, suspect=node.has_error)) is not None:
        return error
    if not node.has_error:
        return ""
    while not node.is_error and (child := next((one for one in node.children if one.has_error), None)):
        node = child
    line = node.start_point[0] + 1
    return f"`{node.type}` is missing on line {line}" if node.is_missing else f"it breaks at line {line}"


def _in_python(text: str, *, suspect: bool) -> str | None:
    """Python says it better, and sees indentation. Alone it would object to a newer Python's syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        return (
            f"{error.msg} on line {error.lineno}" if suspect or isinstance(error, IndentationError) else None
        )
    return ""


def _in_yaml(text: str) -> str:
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.YAMLError as error:
        return " ".join(str(error).replace('in "<unicode string>",', "at").split())
    return ""
