"""Writes the VS Code extension's types for the protocol, from the server's. With --check, compares them."""

import dataclasses
import json
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from tenon.core import approvals, errors, events, inline_edits, reviews, roster
from tenon.lsp.handlers import commands, queries, results

TARGET = Path(__file__).parents[1] / "editors/vscode/src/generated.ts"

_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}
_ALIASES = {
    "Mode": events.Mode,
    "Outcome": events.Outcome,
    "Decision": approvals.Decision,
    "Verdict": reviews.Verdict,
    "Fix": errors.Fix,
    "CallKind": approvals.CallKind,
    "Event": events.Event,
}


class Writer:
    def __init__(self) -> None:
        self.declarations: dict[str, str] = {}
        self._classes: dict[str, type] = {}

    def type_of(self, hint: Any) -> str:
        return next((name for name, alias in _ALIASES.items() if alias == hint), "") or self.spelled_out(hint)

    def spelled_out(self, hint: Any) -> str:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Literal:
            return " | ".join(map(json.dumps, arguments))
        if origin in (Union, UnionType):
            return " | ".join(map(self.type_of, arguments))
        if origin in (tuple, list):
            item = self.type_of(arguments[0])
            return f"({item})[]" if "|" in item else f"{item}[]"
        return _PLAIN.get(hint) or self._interface(hint)

    def _interface(self, kind: type) -> str:
        name = kind.__name__
        if self._classes.setdefault(name, kind) is not kind:
            raise SystemExit(f"Two classes of the protocol are named {name}. Rename one.")
        if name not in self.declarations:
            if issubclass(kind, BaseModel):  # What a plugin sends may leave out whatever has a default.
                fields = [
                    (key, one.annotation, not one.is_required()) for key, one in kind.model_fields.items()
                ]
            else:
                hints = get_type_hints(kind)
                fields = [(one.name, hints[one.name], False) for one in dataclasses.fields(kind)]
            self.declare(
                name,
                [f"{to_camel(key)}{'?' * optional}: {self.type_of(hint)}" for key, hint, optional in fields],
            )
        return name

    def declare(self, name: str, members: list[str]) -> None:
        if not members:  # ESLint refuses an empty interface.
            self.declarations[name] = f"export type {name} = object;"
            return
        lines = [f"export interface {name} {{", *(f"  {one};" for one in members), "}"]
        self.declarations[name] = "\n".join(lines)


def generate() -> str:
    writer = Writer()
    for name, alias in _ALIASES.items():
        writer.declarations[name] = f"export type {name} = {writer.spelled_out(alias)};"
    for notification in (results.HistoryEvent, reviews.Review, roster.Roster, inline_edits.InlineEditState):
        writer.type_of(notification)
    for name, handlers in {"Commands": commands.HANDLERS, "Requests": queries.HANDLERS}.items():
        signatures = {method: get_type_hints(handler) for method, handler in handlers.items()}
        writer.declare(
            name,
            [
                f'"{method}": [{writer.type_of(hints["argument"])}, {writer.type_of(hints["return"])}]'
                for method, hints in signatures.items()
            ],
        )
    heading = "// Written by scripts/typescript_types.py from the server's types. Run that; do not edit this."
    return "\n\n".join([heading, *writer.declarations.values()]) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        TARGET.write_text(generate(), encoding="utf-8", newline="\n")
    elif TARGET.read_text(encoding="utf-8") != generate():
        raise SystemExit(f"{TARGET.name} is out of date. Run: python scripts/typescript_types.py")
