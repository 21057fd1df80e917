"""Which scope declares a name, and which declaration a use of it means."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tenon.suggest.names.languages import COMPREHENSIONS, PYTHON, RUST, SCRIPT, SCRIPT_FUNCTIONS, Language
from tenon.suggest.names.source_file import ancestors, contains, field, place_of

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "func_literal")
_CLASS_BODIES = ("class_body", "enum_body", "interface_body", "field_declaration_list")


@dataclass(frozen=True)
class Declaration:
    name: "Node"
    statement: "Node"  # the node that declares it
    scope: "Node | None"  # None at the top of the file
    visible_from: int  # in bytes


def declaration_at(name: "Node", language: Language) -> Declaration | None:
    """Return the declaration that a name makes, or None if it is only used there."""
    node = name
    while node.parent and place_of(node) in language.patterns:
        node = node.parent
    statement = node.parent
    place = place_of(node)
    if statement is None:
        return None
    if place in language.definitions:
        return Declaration(name, statement, next(_scopes_around(statement, language), None), 0)
    if place not in language.variables or _only_assigns(name, statement, language):
        return None
    scope = _scope_of_variable(node, statement, language)
    visible_from = 0
    if language.declares_in_order and scope and not is_class_scope(scope, language):
        # The second `x` in `let x = x + 1` is an earlier one.
        visible_from = (field(statement, "value", "right") or name).end_byte
    return Declaration(name, statement, scope, visible_from)


def is_class_scope(scope: "Node | None", language: Language) -> bool:
    if scope is None or scope.type in _FUNCTIONS:
        return False
    return scope.type in _CLASS_BODIES or (scope.type in language.classes and language is not SCRIPT)


class Resolver:
    """Resolves the uses of one name, given all its declarations in a file."""

    def __init__(
        self, language: Language, declarations: Iterable[Declaration], names: Iterable["Node"]
    ) -> None:
        self._language = language
        self._by_scope = defaultdict["Node | None", list[Declaration]](list)
        self._global_in = set()
        passed_on = set()
        for name in names:
            if place_of(name) in ("global_statement", "nonlocal_statement"):
                scope = next(_scopes_around(name, language), None)
                passed_on.add(scope)
                if place_of(name) == "global_statement":
                    self._global_in.add(scope)
        for declaration in declarations:
            if declaration.scope is None or declaration.scope not in passed_on:
                self._by_scope[declaration.scope].append(declaration)

    def resolve(self, name: "Node", own: Declaration | None) -> Declaration | None:
        """Return the declaration that stands for the name's variable. `own` is one that it makes itself."""
        if own and own in self._by_scope[own.scope]:
            return own if self._language is RUST and own.visible_from else self._by_scope[own.scope][0]
        for scope in self._visible_scopes(name):
            if scope in self._global_in:
                break
            visible = [found for found in self._by_scope[scope] if found.visible_from <= name.start_byte]
            if visible:
                # In Rust, a second `let` makes a new variable. Elsewhere it assigns to the first.
                return visible[-1] if self._language is RUST else visible[0]
        return next(iter(self._by_scope[None]), None)

    def _visible_scopes(self, name: "Node") -> Iterator["Node"]:
        is_innermost = True
        for scope in _scopes_around(name, self._language):
            if self._language is PYTHON and _is_evaluated_outside(name, scope):
                continue
            if contains(field(scope, "alternative"), name) and self._language is RUST:
                continue  # The `else` of an `if let` does not see its variables.
            # A method in Python or Rust reaches its class's names only through `self`.
            hides_members = self._language is RUST or (self._language is PYTHON and not is_innermost)
            if not (hides_members and is_class_scope(scope, self._language)):
                yield scope
            is_innermost = False


def _scopes_around(node: "Node", language: Language) -> Iterator["Node"]:
    for outer in ancestors(node):
        # Parameters share the scope of their function's body.
        is_body = outer.parent is not None and outer.parent.type in _FUNCTIONS
        is_prototype = outer.type == "function_declarator" and _is_in_prototype(node, outer)
        if is_prototype or (outer.type in language.scopes and not is_body):
            yield outer


def _is_in_prototype(node: "Node", declarator: "Node") -> bool:
    whole = next(outer for outer in ancestors(declarator) if not outer.type.endswith("_declarator"))
    return whole.type != "function_definition" and contains(field(declarator, "parameters"), node)


def _scope_of_variable(node: "Node", statement: "Node", language: Language) -> "Node | None":
    scopes = _scopes_around(node, language)
    if statement.type == "named_expression":
        return next((scope for scope in scopes if scope.type not in COMPREHENSIONS), None)
    keyword = field(statement, "kind")
    is_var = (keyword and keyword.type == "var") or place_of(statement) == "variable_declaration"
    if language is SCRIPT and is_var:
        return next((scope for scope in scopes if scope.type in SCRIPT_FUNCTIONS), None)
    return next(scopes, None)


def _only_assigns(name: "Node", statement: "Node", language: Language) -> bool:
    """Tell whether a place that may declare a variable does not do so here."""
    if statement.type == "for_in_statement":
        return field(statement, "kind") is None
    if statement.type in ("range_clause", "receive_statement"):
        return all(child.type != ":=" for child in statement.children)
    if statement.type == "case_pattern" or statement.type == "keyword_pattern":
        return name.next_sibling is not None  # `case Color.RED` reads `Color`.
    # A name with a capital in a pattern of Rust is a constant or a variant.
    return language is RUST and (name.text or b"")[:1].isupper()


def _is_evaluated_outside(name: "Node", scope: "Node") -> bool:
    """Tell whether a name is in a default value, an annotation, a base class or a first iterable."""
    if scope.type in COMPREHENSIONS:
        first_loop = next((child for child in scope.children if child.type == "for_in_clause"), None)
        return contains(field(first_loop, "right"), name)
    return not contains(field(scope, "body"), name)
