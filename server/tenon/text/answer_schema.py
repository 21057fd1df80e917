"""Checks a model's answer against the user's JSON Schema. No reference to another document is followed."""

import contextlib
import faulthandler
import itertools
import json
import re
import subprocess
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from tenon.text.display import one_line

if TYPE_CHECKING:
    from jsonschema.protocols import Validator
    from referencing import Resource

_MOST_PROBLEMS = 10
LONGEST_SCHEMA = 200_000  # characters; the model gets all of it
_TIME_LIMIT = 10  # seconds to match an answer against a schema's regular expressions
_OPENING_FENCE = re.compile(r"^[ \t]*+```++[^`\n]*+\n", re.MULTILINE)
_CLOSING_FENCE = re.compile(r"(?<!`)```++[^\S\n]*+$", re.MULTILINE)


class InvalidSchemaError(ValueError):
    """The text cannot be used as a JSON Schema."""


class AnswerMismatchError(ValueError):
    """The answer is not JSON that fits the schema. The message has a line for each problem."""


class _WrittenNumber(float):
    """A number that keeps the digits it was written with, which a float may round."""

    def __init__(self, digits: str) -> None:
        self.digits = digits

    def is_integer(self) -> bool:
        exact = Decimal(self.digits)
        return exact == exact.to_integral_value()


def checked_schema(text: str) -> str:
    """Return the schema as compact JSON, or raise `InvalidSchemaError`."""
    from jsonschema import SchemaError
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    if len(text) > LONGEST_SCHEMA:
        raise InvalidSchemaError(f"it has over {LONGEST_SCHEMA:,} characters")
    try:
        schema = json.loads(text)
        compact = _as_line(schema)
    except (ValueError, RecursionError) as error:
        raise InvalidSchemaError(f"it is not JSON ({error})") from None
    draft = _draft_of(schema)
    try:
        draft.check_schema(schema)
        specification = specification_with(draft.META_SCHEMA["$schema"], DRAFT202012)
        resource = specification.create_resource(schema)
        _require_local_references(resource, Registry().resolver_with_root(resource))
        _validator(schema).is_valid(None)
    except SchemaError as error:
        raise InvalidSchemaError(f"at {error.json_path}, {one_line(error.message, 300)}") from None
    except RecursionError:
        raise InvalidSchemaError("it is nested too deeply, or its references go in a circle") from None
    return compact


def fitting_json(answer: str, schema: str) -> str:
    """Return the answer's JSON on one line, or raise `AnswerMismatchError`. Call this in a thread."""
    if '"pattern' not in schema:
        return _fitting_json(answer, schema)
    # A regular expression can backtrack for hours, and no other thread runs meanwhile.
    checked = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps([answer, schema, _TIME_LIMIT]).encode(),
        capture_output=True,
    )
    if b"Timeout (" in checked.stderr:
        raise AnswerMismatchError(f"Matching it against the schema's patterns took over {_TIME_LIMIT} s.")
    checked.check_returncode()
    line, problems = json.loads(checked.stdout)
    if problems:
        raise AnswerMismatchError(problems)
    return str(line)


def _answer_parent_process() -> None:
    """Check the answer on standard input, and print its JSON line and its problems."""
    answer, schema, seconds = json.load(sys.stdin)
    _validator({})  # Loading the library does not count against the limit.
    # This timer needs no turn in the interpreter, and ends the process even if its parent has died.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        print(json.dumps([_fitting_json(answer, schema), ""]))
    except AnswerMismatchError as mismatch:
        print(json.dumps(["", str(mismatch)]))


def _fitting_json(answer: str, schema: str) -> str:
    try:
        value = _parse_answer(answer)
        line = _as_line(value)
        errors = list(itertools.islice(_validator(json.loads(schema)).iter_errors(value), _MOST_PROBLEMS))
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise AnswerMismatchError(f"It is not JSON: {error}") from None
    if errors:
        problems = [f"{one_line(error.json_path, 200)}: {one_line(error.message, 300)}" for error in errors]
        raise AnswerMismatchError("\n".join(problems))
    return line


def _parse_answer(answer: str) -> Any:
    """Parse the whole answer, or else its last fenced block that holds JSON."""
    text = answer.strip()
    if text.startswith("```") and "\n" not in text:
        text = text.strip("`").removeprefix("json")
    blocks = _fenced_blocks(text)
    for block in reversed(blocks):
        with contextlib.suppress(ValueError):
            return json.loads(block, parse_float=_WrittenNumber)
    return json.loads(blocks[-1] if blocks else text, parse_float=_WrittenNumber)


def _fenced_blocks(text: str) -> list[str]:
    blocks = []
    position = 0
    while opening := _OPENING_FENCE.search(text, position):
        closing = _CLOSING_FENCE.search(text, opening.end())
        if closing is None:
            break
        blocks.append(text[opening.end() : closing.start()])
        position = closing.end()
    return blocks


def _as_line(value: Any) -> str:
    """Return strict JSON that a terminal shows as it is. Python's NaN and Infinity raise `ValueError`."""
    if isinstance(value, dict):
        members = [f"{_as_line(key)}: {_as_line(member)}" for key, member in value.items()]
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_line, value)) + "]"
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if isinstance(value, _WrittenNumber):
        return value.digits
    return line if line.isprintable() else json.dumps(value)


def _draft_of(schema: Any) -> "type[Validator]":
    from jsonschema import Draft202012Validator, validators

    if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
        return validators.validator_for(schema, Draft202012Validator)
    return Draft202012Validator


def _validator(schema: Any) -> "Validator":
    from referencing import Registry

    # With an empty registry, a `$ref` to a URL is not fetched.
    return _draft_of(schema)(schema, registry=Registry())


def _require_local_references(resource: "Resource[Any]", resolver: Any) -> None:
    """Look every reference up now, since the validator would fail on one only once an answer led there."""
    from referencing.exceptions import Unresolvable

    keywords = resource.contents if isinstance(resource.contents, dict) else {}
    for reference in filter(None, (keywords.get("$ref"), keywords.get("$dynamicRef"))):
        try:
            resolver.lookup(str(reference))
        except (Unresolvable, ValueError):
            raise InvalidSchemaError(
                f"it refers to {one_line(str(reference), 200)}, which is not in the file and is not fetched"
            ) from None
    for part in resource.subresources():
        _require_local_references(part, resolver.in_subresource(part))


if __name__ == "__main__":
    _answer_parent_process()
