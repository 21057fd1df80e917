"""The parameters of a function and the arguments of a call."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tenon.suggest.names.languages import PYTHON
from tenon.suggest.names.occurrences import Occurrence
from tenon.suggest.names.scopes import is_class_scope
from tenon.suggest.names.source_file import SourceFile, ancestors, field, place_of

if TYPE_CHECKING:
    from tree_sitter import Node

_LISTS = ("parameters", "formal_parameters", "parameter_list")
_FUNCTIONS = (
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "function_item",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
    "arrow_function",
    "function_expression",
)
_CALLEES = (
    "call.function",
    "call_expression.function",
    "invocation_expression.function",
    "method_invocation.name",
    "new_expression.constructor",
    "object_creation_expression.type",
)
_VARIADIC = re.compile(r"splat|spread|variadic|rest_pattern")


@dataclass(frozen=True)
class Parameter:
    name: str
    is_required: bool
    needs_keyword: bool


@dataclass(frozen=True)
class Argument:
    node: "Node"
    keyword: str


def function_at(source: SourceFile, line: int) -> tuple["Node", "Node"] | None:
    """Return the name and the node of the function that has some of its parameter list on a line."""
    if line >= len(source.lines):
        return None
    width = len(source.lines[line].rstrip().encode())
    opening = source.lines[line].encode().find(b"(")
    for column in (max(width - 1, 0), max(opening, 0)):
        node = source.root.descendant_for_point_range((line, column), (line, column + 1))
        for outer in (node, *ancestors(node)) if node else ():
            parameters = _parameter_list(outer) if outer.type in _FUNCTIONS else None
            if parameters is None:
                continue
            name = _name_of(outer)
            if name and source.line_at(name.start_byte) <= line <= source.line_at(parameters.end_byte):
                return name, outer
    return None


def called_name(source: SourceFile, name: "Node", function: "Node") -> "Node | None":
    """Return the name by which a function is called, which for a constructor is that of its class."""
    if function.type != "constructor_declaration" and source.text(name) not in ("__init__", "constructor"):
        return name
    return field(
        next((outer for outer in ancestors(function) if outer.type in source.language.classes), None), "name"
    )


def parameters_of(source: SourceFile, function: "Node") -> list[Parameter] | None:
    """Return what a caller passes, or None if the list is half typed or takes any number of arguments."""
    nodes = _parameter_list(function)
    if nodes is None or nodes.has_error:
        return None
    parameters = []
    needs_keyword = False
    for node in nodes.named_children:
        if any(_VARIADIC.search(part.type) for part in (node, *node.named_children)):
            return None
        if node.type == "keyword_separator":
            needs_keyword = True
        elif not _is_passed(source, node):
            continue
        else:
            is_optional = any(child.type in ("=", "?") for child in node.children)
            for name in _names_in(node):
                parameters.append(Parameter(source.text(name), not is_optional, needs_keyword))
    return parameters[1:] if _takes_self(source, function) else parameters


def arguments_of(source: SourceFile, callee: Occurrence) -> tuple["Node", list[Argument]] | None:
    """Return the list of arguments that follows a name, unless it is no call or spreads a sequence."""
    node = callee.node
    if callee.receiver and node.parent and place_of(node) != "method_invocation.name":
        node = node.parent
    if place_of(node) not in _CALLEES:
        return None
    call = field(node.parent, "arguments")
    if call is None or call.has_error or call.type not in ("arguments", "argument_list"):
        return None
    nodes = [child for child in call.named_children if "comment" not in child.type]
    if any(_VARIADIC.search(child.type) for child in nodes):
        return None
    if callee.receiver[:1].isupper() and nodes and source.text(nodes[0]) == "self":
        return None  # `Base.method(self)` passes one more than the others.
    arguments = []
    for child in nodes:
        keyword = field(child, "name") if child.type in ("keyword_argument", "argument") else None
        arguments.append(Argument(child, source.text(keyword)))
    return call, arguments


def _parameter_list(function: "Node") -> "Node | None":
    node: Node | None = function
    while node and not field(node, "parameters"):
        node = field(node, "declarator")
    parameters = field(node, "parameters")
    return parameters if parameters and parameters.type in _LISTS else None


def _name_of(function: "Node") -> "Node | None":
    if place_of(function) == "variable_declarator.value":
        return field(function.parent, "name")
    name = field(function, "name", "declarator")
    return _innermost_name(name) if name else None


def _names_in(parameter: "Node") -> list["Node"]:
    """Return the names that a parameter declares. Go has several in `a, b int`."""
    if parameter.type == "typed_parameter":
        return parameter.named_children[:1]
    return parameter.children_by_field_name("name") or [_innermost_name(parameter)]


def _innermost_name(node: "Node") -> "Node":
    while inner := field(node, "declarator", "pattern", "left"):
        node = inner
    return node.named_children[-1] if node.type == "reference_declarator" else node


def _is_passed(source: SourceFile, node: "Node") -> bool:
    if "comment" in node.type or node.type in ("positional_separator", "self_parameter", "attribute_item"):
        return False
    return source.text(_innermost_name(node)) not in ("void", "this")


def _takes_self(source: SourceFile, function: "Node") -> bool:
    if source.language is not PYTHON:
        return False
    scope = next((outer for outer in ancestors(function) if outer.type in PYTHON.scopes), None)
    decorators = source.data[(function.parent or function).start_byte : function.start_byte]
    is_static = place_of(function) == "decorated_definition.definition" and b"@staticmethod" in decorators
    return is_class_scope(scope, PYTHON) and not is_static
