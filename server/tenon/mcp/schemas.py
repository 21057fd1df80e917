"""Checks a value against a server's JSON schema, and gives it the types that the schema asks for."""

import copy
import itertools
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tenon.text.display import shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

_DEEPEST = 4  # JSON inside a string inside JSON

logger = logging.getLogger(__name__)


def misfits(value: Any, schema: Mapping[str, Any]) -> list[str]:
    """Describe the first few ways in which the value does not fit the schema."""
    problems = []
    for error in _errors(value, schema, 5):
        problem = f"`{error.json_path[2:]}`: {error.message}" if error.path else error.message
        problems.append(shorten(problem, 300))
    return problems


def with_types(arguments: dict[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Convert arguments to the schema's types. Models write "5" for 5, a list as a string, and 5 for "5"."""
    arguments = copy.deepcopy(arguments)
    for _ in range(_DEEPEST):
        errors = _with_causes(_errors(arguments, schema, 1000))
        changes = [(error.absolute_path, value) for error in errors for value in _conversions(error)]
        if not changes:
            break
        for (*parents, key), value in changes:
            holder: Any = arguments
            for step in parents:
                holder = holder[step]
            holder[key] = value
    return arguments


def _errors(value: Any, schema: Mapping[str, Any], most: int) -> list["ValidationError"]:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    try:
        validator_class = validators.validator_for(schema, Draft202012Validator)
        # With an empty registry, a `$ref` to a URL is not fetched.
        validator = validator_class(dict(schema), registry=Registry())
        return list(itertools.islice(validator.iter_errors(value), most))
    except Exception:
        logger.warning("A server's schema is unusable, so the server judges the value", exc_info=True)
        return []


def _with_causes(errors: Iterable["ValidationError"]) -> Iterator["ValidationError"]:
    for error in errors:
        yield error
        yield from _with_causes(error.context or ())


def _conversions(error: "ValidationError") -> list[Any]:
    """Return a list with the value in a type that would do, or an empty one if there is no such type."""
    if error.validator != "type" or not error.absolute_path:
        return []
    given: Any = error.instance
    wanted: Any = error.validator_value
    if isinstance(given, int | float):
        return [json.dumps(given)] if "string" in wanted else []
    try:
        value = json.loads(given.lower() if given in ("True", "False") else given, parse_constant=str)
    except (ValueError, TypeError, RecursionError):
        return []
    names = {bool: "boolean", int: "integer number", float: "number", list: "array", dict: "object"}
    return [value] if any(name in wanted for name in names.get(type(value), "").split()) else []
