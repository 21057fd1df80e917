"""One declaration for each tool gives its schema, its validation and its title."""

import difflib
import enum
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar, get_args, get_type_hints

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from tenon.core.approvals import CallKind, Effect
from tenon.core.errors import ToolError
from tenon.core.messages import ToolSpec
from tenon.core.results import ToolOutcome
from tenon.task.seen_files import SeenFiles
from tenon.text.display import one_line
from tenon.text.secrets.redactor import Redactor
from tenon.tools.proposals import Proposal
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files

# Other agents take these arguments, which only comment on a call.
_COMMENTS = ("description", "explanation", "justification")


class ToolArguments(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    # The parameters that hold text for a file. Only there does a placeholder turn back into its secret.
    FILE_TEXT: ClassVar[tuple[str, ...]] = ()
    # The names that models know from other agents, each with the parameter that it stands for.
    OTHER_NAMES: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def with_own_names(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the arguments with the tool's own names in place of others that models are used to."""
        renamed = {name: given[name] for name in given if name in cls.model_fields or name not in _COMMENTS}
        for other_name, own_name in {"file_path": "path", **cls.OTHER_NAMES}.items():
            if other_name in renamed and own_name in cls.model_fields and renamed.get(own_name) is None:
                renamed[own_name] = renamed.pop(other_name)
        return renamed

    @classmethod
    def named_paths(cls, given: Mapping[str, Any]) -> list[str]:
        """Return the paths that the gate must check. The arguments may not be valid."""
        names = (given.get(key) for key in ("path", "file_path", "new_path") if key in cls.model_fields)
        return [str(name) for name in names if name not in (None, "")]

    def moves_or_deletes(self) -> bool:
        """Tell whether the call does more than change text, and so cannot share a review with others."""
        return False


def _compiles(regex: str) -> str:
    try:
        re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a valid regex: {error}") from None
    return regex


IsRegex = AfterValidator(_compiles)

# For a list or an object, which models often send as a string, and always do in XML.
FromJson = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


@dataclass(frozen=True)
class ToolContext:
    files: Files
    bounds: Bounds
    seen: SeenFiles
    redactor: Redactor  # Results are redacted later anyway; a tool needs it only before it cuts text.
    budget: int  # the most characters that one result may have
    reveals_secrets: bool = True  # whether a secret file is read only with the user's own approval


_EFFECTS: dict[CallKind, Effect | None] = {
    "read": "read",
    "search": "read",
    "edit": "edit",
    "move": "edit",
    "delete": "edit",
    "command": "command",
    "mcp": "mcp",
    "web": "web",
    "subagent": None,  # Each of its own calls passes the gate.
    "other": None,
}


class ToolFlag(enum.Flag):
    NONE = 0
    ESSENTIAL = enum.auto()  # offered even to a small model
    NEEDS_LANGUAGE_SERVERS = enum.auto()
    NEEDS_MCP_SERVERS = enum.auto()
    NEEDS_WEB_SEARCH = enum.auto()
    NOT_FOR_SUBAGENTS = enum.auto()
    BUILDS_ON_EDITS = enum.auto()  # skipped after a failed edit in its reply
    SHARES_A_REVIEW = enum.auto()  # reviewed as one with its neighbours in a reply
    QUIET = enum.auto()  # has events of its own, and shows as a call only when it fails
    ENDS_TURN = enum.auto()
    EDIT_FORMAT = enum.auto()  # A model is offered one such tool, and may call any of them.


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    kind: CallKind
    title_format: str
    flags: ToolFlag
    arguments: type[ToolArguments]
    run: Callable[[Any, ToolContext], Awaitable[ToolOutcome | Proposal]]
    proposes: bool  # If it returns no proposal, it runs only once the gate has allowed it.

    @property
    def effect(self) -> Effect | None:
        return _EFFECTS[self.kind]

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        properties = {name: _terse(details) for name, details in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return ToolSpec(self.name, self.description, parameters, streams=True)

    def title(self, given: Mapping[str, Any]) -> str:
        values = defaultdict(str, self._defaults | dict(self.arguments.with_own_names(given)))
        values["paths"] = ", ".join(self.named_paths(given))
        return one_line(self.title_format.format_map(values).strip())

    @cached_property
    def _defaults(self) -> dict[str, str]:
        fields = self.arguments.model_fields.items()
        return {name: field.default for name, field in fields if isinstance(field.default, str)}

    def named_paths(self, given: Mapping[str, Any]) -> list[str]:
        return self.arguments.named_paths(self.arguments.with_own_names(given))

    def note_on_unknown_arguments(self, given: Mapping[str, Any]) -> str:
        """Return a line that tells the model which of its arguments were ignored, if any were."""
        unknown = [
            name for name in self.arguments.with_own_names(given) if name not in self.arguments.model_fields
        ]
        if not unknown:
            return ""
        names = one_line(", ".join(f"`{name}`" for name in unknown))
        return f"[Ignored {names}: {self.name} has no such parameter.]"

    def validate(self, given: Mapping[str, Any]) -> ToolArguments:
        fields = self.arguments.model_fields
        given = self.arguments.with_own_names(given)
        usage = ", ".join(name if field.is_required() else f"{name}?" for name, field in fields.items())
        for unknown in given.keys() - fields.keys():
            # A surplus argument is only remarked on. A misspelt one would change what the call means.
            for meant in difflib.get_close_matches(unknown, fields.keys() - given.keys(), n=1, cutoff=0.75):
                raise ToolError(
                    f"Unknown parameter `{unknown}`: did you mean `{meant}`?",
                    advice=f"Use {self.name}({usage}).",
                )
        # Models send null or an empty string for an argument that they mean to leave out.
        values = {
            name: value
            for name, value in given.items()
            if name in fields and value is not None and (value != "" or fields[name].is_required())
        }
        try:
            return self.arguments.model_validate(values)
        except ValidationError as error:
            problems = "; ".join(f"`{problem['loc'][0]}`: {problem['msg']}" for problem in error.errors())
            raise ToolError(f"Wrong arguments. {problems}.", advice=f"Use {self.name}({usage}).") from None


A = TypeVar("A", bound=ToolArguments)


Run = Callable[[A, ToolContext], Awaitable[ToolOutcome]] | Callable[[A, ToolContext], Awaitable[Proposal]]


def tool(kind: CallKind, title: str, flags: ToolFlag = ToolFlag.NONE) -> Callable[[Run[A]], Tool]:
    """Declare a tool. The function's name and docstring, and its `args` class, go to the model."""

    def declare(run: Run[A]) -> Tool:
        description = inspect.cleandoc(run.__doc__ or "")
        hints = get_type_hints(run)
        proposes = hints["return"] in get_args(Proposal)
        return Tool(run.__name__, description, kind, title, flags, hints["args"], run, proposes)

    return declare


def _terse(details: dict[str, Any]) -> dict[str, Any]:
    """Keep only what helps the model, since the schema is in every request."""
    if details.get("anyOf"):
        details = details | details["anyOf"][0]
    return {key: details[key] for key in ("type", "items", "description") if key in details}
