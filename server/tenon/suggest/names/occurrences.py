"""The places where a name stands in code, each with what it is there: a variable, a member or an import."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from tenon.suggest.names.languages import GO, JAVA, PYTHON, RUST, SCRIPT
from tenon.suggest.names.scopes import Declaration, Resolver, declaration_at, is_class_scope
from tenon.suggest.names.source_file import SourceFile, ancestors, contains, field, place_of

if TYPE_CHECKING:
    from tree_sitter import Node

_SELF = ("self", "this", "cls", "Self")
_RECEIVER_FIELDS = (
    "object",
    "operand",
    "value",
    "argument",
    "expression",
    "path",
    "scope",
    "package",
    "module",
)
_MEMBER_NODES = ("property_identifier", "private_property_identifier", "field_identifier")
_METHOD_PLACES = (
    "method_declaration.name",
    "method_invocation.name",
    "function_item.name",
    "function_signature_item.name",
)
_REQUIRE = re.compile(r"""(?:await import|require)\((["'].*["'])\)""")
_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class Occurrence:
    # An "import" is another module's name for something that gets no variable of that name here.
    kind: Literal["variable", "member", "import", "label"]
    name: str
    node: "Node"
    start: int  # in bytes
    end: int
    is_declaration: bool = False
    declaration: Declaration | None = None  # of a variable
    module: str | None = None  # the last part of the module's name, in an import
    owner: str = ""  # the class or struct of a member, where the file shows it
    receiver: str = ""  # what stands before a member's dot
    is_method: bool = False
    # A rename writes this, so that a shorthand such as `{name}` keeps its other meaning.
    spelling: str = "{new}"

    @property
    def declared_at(self) -> int | None:
        """The offset of a variable's declaration, which tells it from others of its name in the file."""
        return self.declaration.name.start_byte if self.declaration else None

    @property
    def is_local(self) -> bool:
        return self.kind == "variable" and self.declaration is not None and self.declaration.scope is not None


@lru_cache(32)
def occurrences(source: SourceFile, *names: str) -> list[Occurrence]:
    """Return where the names stand in code, in order.

    They are resolved as if they were one name, so that a rename which is half done still holds together.
    """
    found = [
        occurrence for word, node in source.words(*names) for occurrence in _classify(source, word, node)
    ]
    own = {}
    for occurrence in found:
        if occurrence.kind == "variable" and occurrence.declaration:
            own[occurrence.node] = occurrence.declaration
    resolver = Resolver(source.language, own.values(), [occurrence.node for occurrence in found])
    resolved = []
    for occurrence in found:
        if occurrence.kind == "variable":
            declaration = resolver.resolve(occurrence.node, own.get(occurrence.node))
            occurrence = replace(occurrence, declaration=declaration)
            if declaration and is_class_scope(declaration.scope, source.language):
                occurrence = replace(
                    occurrence, kind="member", owner=class_around(source, declaration.statement)
                )
        resolved.append(occurrence)
    return resolved


def _classify(source: SourceFile, word: re.Match[bytes], node: "Node") -> Iterator[Occurrence]:
    """Yield what a word is. A shorthand is two things at once, and a word in a string or comment is none."""
    language = source.language
    plain = Occurrence("variable", word[0].decode(), node, *word.span())
    if language is RUST and node.type == "string_content":
        if _is_format_argument(source, plain):
            yield plain
        return
    is_name = node.type.endswith(("identifier", "identifier_pattern")) or node.type == "implicit_parameter"
    if not is_name or node.start_byte < word.start() - 1 or node.type == "statement_identifier":
        return
    if source.data[node.start_byte] == ord("$"):
        return
    place = place_of(node)
    statement = next((outer for outer in ancestors(node) if outer.type in language.imports), None)
    if statement:
        yield _in_import(source, plain, statement)
    elif place == "export_specifier.name":
        yield _in_export(source, plain)
    elif struct := _struct_of_key(source, node):
        yield from _struct_key(source, plain, struct)
    elif place == "pair_pattern.key" and (module := _required_module(source, node)):
        yield replace(plain, kind="import", module=module)
    elif place in language.labels or _is_label(source, node):
        yield replace(plain, kind="label")
    elif place in language.members or _follows_dot(node):
        yield _member_use(source, plain)
    else:
        yield _declared_or_used(source, plain)


def _declared_or_used(source: SourceFile, plain: Occurrence) -> Occurrence:
    node = plain.node
    place = place_of(node)
    declaration = declaration_at(node, source.language)
    is_method = source.language.separates_methods and place in _METHOD_PLACES
    is_member = node.type in _MEMBER_NODES or place == "enum_variant.name"
    if is_member or (declaration and is_method and is_class_scope(declaration.scope, source.language)):
        owner = class_around(source, node.parent or node)
        return replace(plain, kind="member", is_declaration=True, owner=owner, is_method=is_method)
    plain = replace(plain, is_declaration=declaration is not None, declaration=declaration)
    if node.type.startswith("shorthand_property"):
        module = _required_module(source, node) if declaration else None
        return replace(plain, spelling="{old}: {new}", module=module)
    return plain


def _member_use(source: SourceFile, plain: Occurrence) -> Occurrence:
    node = plain.node
    access = node.parent or node
    receiver = source.text(field(access, *_RECEIVER_FIELDS))
    if access.type == "token_tree" and node.prev_sibling:
        receiver = source.text(node.prev_sibling.prev_sibling)
    is_own = receiver in _SELF or (access.type == "method_invocation" and not receiver)
    if source.language is GO:
        method = next((outer for outer in ancestors(node) if outer.type == "method_declaration"), None)
        is_own = source.text(field(method, "receiver")).startswith(f"({receiver} ")
    is_assigned = place_of(access) in ("assignment.left", "assignment_expression.left")
    is_called = source.data[plain.end : plain.end + 1] == b"("
    return replace(
        plain,
        kind="member",
        is_declaration=is_own and is_assigned and source.language in (PYTHON, SCRIPT),
        owner=class_around(source, node) if is_own else "",
        receiver=receiver,
        is_method=source.language.separates_methods and is_called,
    )


def class_around(source: SourceFile, node: "Node") -> str:
    for outer in (node, *ancestors(node)):
        if outer.type in source.language.classes:
            named = field(outer, "receiver", "name", "type")
            if outer == node and named and not field(outer, "receiver"):
                continue  # A class is a member of the class around it, and not of itself.
            without_arguments = re.sub(r"[<\[].*", "", source.text(named))
            return _last_word(without_arguments)
    return ""


def _in_import(source: SourceFile, plain: Occurrence, statement: "Node") -> Occurrence:
    node = plain.node
    parent = node.parent or node
    follower = source.data[plain.end : statement.end_byte].lstrip()
    leader = source.data[statement.start_byte : plain.start].decode().rstrip()
    module_path = field(statement, "module_name", "source")
    is_path = follower.startswith((b".", b"::")) or contains(module_path, node)
    if is_path or (source.language is PYTHON and leader.endswith(".")):
        return replace(plain, kind="label")
    declared = replace(plain, is_declaration=True, declaration=_imported(source, node, statement))
    if re.search(r"\bas$", leader) or parent.type == "import_clause":
        return declared
    if source.language is JAVA:
        return replace(declared, module=_last_word(leader))
    if source.language is RUST:
        # The path is what remains without the closed lists and the earlier items of the open one.
        leader = re.sub(r"\{[^{}]*\}", "", leader).rpartition("::")[0]
    module = _module_in(source.text(module_path)) if module_path else _last_word(leader)
    if re.match(rb"as\s", follower):
        return replace(plain, kind="import", module=module)
    return replace(declared, module=module, spelling="{old} as {new}")


def _imported(source: SourceFile, name: "Node", statement: "Node") -> Declaration:
    scope = next((outer for outer in ancestors(statement) if outer.type in source.language.scopes), None)
    return Declaration(name, statement, scope, 0)


def _in_export(source: SourceFile, plain: Occurrence) -> Occurrence:
    specifier, _, statement, *_ = ancestors(plain.node)
    module_path = field(statement, "source")
    if module_path:
        return replace(plain, kind="import", module=_module_in(source.text(module_path)))
    return plain if field(specifier, "alias") else replace(plain, spelling="{new} as {old}")


def _required_module(source: SourceFile, node: "Node") -> str | None:
    """Return the module in `const {name} = require("module")`."""
    declarator = next((outer for outer in ancestors(node) if "pattern" not in outer.type), None)
    found = _REQUIRE.fullmatch(source.text(field(declarator, "value")))
    return _module_in(found[1]) if found else None


def _module_in(path: str) -> str:
    """Return `shapes` for `"../shapes/index.js"` or `app.shapes`, and nothing for `.`."""
    return _last_word(re.sub(r"""(/index)?(\.[cm]?[jt]sx?)?["']$""", "", path))


def _last_word(text: str) -> str:
    words = _WORD.findall(text)
    return words[-1] if words else ""


def _struct_of_key(source: SourceFile, node: "Node") -> str:
    """Return the type whose field a name is in a literal or a pattern of Go or Rust, if it is one."""
    place = place_of(node)
    is_key = place in ("shorthand_field_initializer", "field_initializer.field", "field_pattern.name")
    if node.parent and place == "literal_element":
        is_key = place_of(node.parent) == "keyed_element.key"
    if not is_key:
        return ""
    kinds = ("struct_expression", "struct_pattern", "composite_literal")
    literal = next((outer for outer in ancestors(node) if outer.type in kinds), None)
    type_name = source.text(field(literal, "name", "type"))
    if type_name.startswith("map[") and node.parent and literal == list(ancestors(node))[3]:
        return ""
    return class_around(source, node) if type_name == "Self" else _last_word(type_name)


def _struct_key(source: SourceFile, plain: Occurrence, struct: str) -> Iterator[Occurrence]:
    node = plain.node
    key = replace(plain, kind="member", owner=struct)
    if node.type != "shorthand_field_identifier" and place_of(node) != "shorthand_field_initializer":
        yield key
        return
    # In `ref mut name`, the key goes before the keywords.
    start = (node.parent or node).start_byte
    keywords = source.data[start : plain.start].decode()
    declaration = declaration_at(node, source.language)
    variable = replace(plain, is_declaration=declaration is not None, declaration=declaration)
    yield replace(variable, start=start, spelling=f"{{old}}: {keywords}{{new}}")
    yield replace(key, start=start, spelling=f"{{new}}: {keywords}{{old}}")


def _is_label(source: SourceFile, node: "Node") -> bool:
    """Tell whether a name only looks like a variable, in a place where variables stand too."""
    place = place_of(node)
    follower = node.next_sibling.type if node.next_sibling else ""
    if place in ("keyword_pattern", "token_tree"):
        leader = node.prev_sibling.type if node.prev_sibling else ","
        return follower in ("=", ":") and leader in (",", "{")
    if place.startswith("jsx_") and place.endswith("element.name"):
        return source.text(node)[0].islower()
    if place == "assignment_expression.left" and node.parent:
        return place_of(node.parent) == "initializer_expression"
    return False


def _follows_dot(node: "Node") -> bool:
    """Tell whether a name is a member where the tree has only a row of words, as in a macro of Rust."""
    is_flat = place_of(node) in ("token_tree", "dotted_name", "method_reference")
    return is_flat and node.prev_sibling is not None and node.prev_sibling.type in (".", "::")


def _is_format_argument(source: SourceFile, word: Occurrence) -> bool:
    """Tell whether a word in a string of Rust is the variable in `println!("{name}")`."""
    before = source.data[word.node.start_byte : word.start]
    opening_braces = len(before) - len(before.rstrip(b"{"))
    is_closed = source.data[word.end : word.end + 1] in (b"}", b":")
    in_macro = word.node.parent is not None and place_of(word.node.parent) == "token_tree"
    return in_macro and opening_braces % 2 == 1 and is_closed
