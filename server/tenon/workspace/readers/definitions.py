"""The classes, functions and types that a source file defines, found with tree-sitter."""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from tenon.text.display import one_line
from tenon.text.line_ends import split_lines, with_line_end

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Parser, Query

MOST_CHARACTERS = 2_000_000

_PARTS = re.compile(r"::|->|[.:#]")
_NAME_FIELDS = ("name", "declarator", "declaration", "left", "key", "type")
_COMMENT_STARTS = ("#", "//", "/*", "*", "--", "@")
_MOST_COMMENT_LINES = 60
_NAMED_BY_FIRST_CHILD = ("lexical_declaration", "assignment_statement", "reference_declarator")


@dataclass(frozen=True)
class Grammar:
    package: str
    suffixes: str
    definitions: str  # alternatives in tree-sitter's query language
    entry: str = "language"


_C = """(function_definition) (type_definition) (preproc_function_def)
    (struct_specifier name: (_) body: (_))
    (enum_specifier name: (_) body: (_)) (union_specifier name: (_) body: (_))
    (declaration declarator: (function_declarator))
    (declaration declarator: (pointer_declarator declarator: (function_declarator)))"""
_CPP = f"""{_C} (class_specifier body: (_)) (namespace_definition) (alias_declaration)
    (field_declaration declarator: (function_declarator))"""
_FUNCTION = "[(arrow_function) (function_expression) (generator_function) (class)]"
_SCRIPT = f"""(function_declaration) (generator_function_declaration) (class_declaration) (method_definition)
    (variable_declarator value: {_FUNCTION}) (assignment_expression right: {_FUNCTION})
    (pair value: {_FUNCTION}) (export_statement value: {_FUNCTION})
    (export_statement declaration: (lexical_declaration))"""
_TYPESCRIPT = f"""{_SCRIPT} (abstract_class_declaration) (interface_declaration) (type_alias_declaration)
    (enum_declaration) (internal_module) (function_signature) (method_signature) (abstract_method_signature)
    (public_field_definition value: {_FUNCTION})"""
_CLASSES = "(class_declaration) (interface_declaration) (enum_declaration) (method_declaration)"
_JAVA = f"{_CLASSES} (record_declaration) (constructor_declaration)"
_RUST = """(function_item) (function_signature_item) (struct_item) (enum_item) (union_item) (trait_item)
    (impl_item) (mod_item) (type_item) (macro_definition) (const_item) (static_item)"""
_LUA = """(function_declaration) (field name: (_) value: (function_definition))
    (assignment_statement (expression_list value: (function_definition)))"""

_GRAMMARS = (
    Grammar("bash", ".sh .bash", "(function_definition)"),
    Grammar("c", ".c", _C),
    Grammar("cpp", ".h .cc .cpp .cxx .hh .hpp .hxx", _CPP),
    Grammar(
        "c_sharp",
        ".cs",
        f"{_JAVA} (struct_declaration) (namespace_declaration) (property_declaration) (delegate_declaration)",
    ),
    Grammar(
        "go", ".go", "(function_declaration) (method_declaration) (type_spec) (type_alias) (method_elem)"
    ),
    Grammar("java", ".java", f"{_JAVA} (annotation_type_declaration)"),
    Grammar("javascript", ".js .jsx .mjs .cjs", f"{_SCRIPT} (field_definition value: {_FUNCTION})"),
    Grammar("lua", ".lua", _LUA),
    Grammar("php", ".php", f"{_CLASSES} (trait_declaration) (function_definition)", "language_php"),
    Grammar("python", ".py .pyi", "(function_definition) (class_definition)"),
    Grammar("ruby", ".rb .rake", "(method) (singleton_method) (class) (singleton_class) (module)"),
    Grammar("rust", ".rs", _RUST),
    Grammar("typescript", ".ts .mts .cts", _TYPESCRIPT, "language_typescript"),
    Grammar("typescript", ".tsx", _TYPESCRIPT, "language_tsx"),
)
GRAMMARS = {suffix: grammar for grammar in _GRAMMARS for suffix in grammar.suffixes.split()}


@dataclass(frozen=True)
class Definition:
    first: int  # from 1, both ends included
    last: int
    signature: str  # its first line
    names: tuple[str, ...]  # of those that it lies in, and its own

    @property
    def row(self) -> str:
        """The definition's row in an outline, such as `3-9 | class A:`, with members indented."""
        return f"{self.first}-{self.last} | {'  ' * (len(self.names) - 1)}{self.signature}"

    def is_named(self, symbol: str) -> bool:
        wanted = _PARTS.split(symbol.strip().removesuffix("()"))
        own = _PARTS.split(".".join(self.names))
        return own[-len(wanted) :] == wanted


def parse(text: str, grammar: Grammar) -> "Node":
    return parser_for(grammar).parse(with_line_end(text).encode(errors="replace")).root_node


def parser_for(grammar: Grammar) -> "Parser":
    from tree_sitter import Parser

    return Parser(_language(grammar))


def definitions(text: str, grammar: Grammar) -> list[Definition]:
    from tree_sitter import QueryCursor

    nodes = QueryCursor(_query(grammar)).captures(parse(text, grammar)).get("definition", [])
    lines = with_line_end(text).split("\n")
    found: list[Definition] = []
    around: list[tuple[int, str]] = []  # where each ends, and its name
    previous = -1
    for node in sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)):
        # An annotation may come before the line that has the name.
        named = node.child_by_field_name("name") or node.child_by_field_name("declarator") or node
        row, _ = named.start_point
        if row == previous:
            continue
        previous = row
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        around.append((node.end_byte, _name(node)))
        signature = one_line(lines[row].strip().removesuffix("{").rstrip(), 160)
        found.append(Definition(*_extent(node), signature, tuple(name for _, name in around)))
    return found


def extent_of_definition(text: str, suffix: str, line: int) -> tuple[int, int]:
    """Return the first and last line of what is defined on this line, with the comment above it."""
    lines = split_lines(text)
    grammar = GRAMMARS.get(suffix) if len(text) <= MOST_CHARACTERS else None
    signature = one_line(lines[line - 1].strip().removesuffix("{").rstrip(), 160)
    first = line
    last = _end_of_statement(lines, line)
    for definition in definitions(text, grammar) if grammar else ():
        if definition.first <= line <= definition.last and definition.signature == signature:
            first = definition.first
            last = definition.last
    highest = max(first - _MOST_COMMENT_LINES, 1)
    while first > highest and lines[first - 2].lstrip().startswith(_COMMENT_STARTS):
        first -= 1
    return first, last


def _end_of_statement(lines: list[str], line: int) -> int:
    """Return a statement's last line by indentation, for constants and for languages with no grammar."""
    depth = _indentation(lines[line - 1])
    last = line
    for number, text in enumerate(lines[line:], line + 1):
        if not text.strip():
            continue
        is_closing = last > line and _indentation(text) == depth and text.lstrip().startswith((")", "]", "}"))
        if _indentation(text) <= depth and not is_closing:
            break
        last = number
    return last


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _name(node: "Node") -> str:
    """Return a definition's name. A Go method's includes its receiver, and a Rust `impl` has its type's."""
    receiver = node.child_by_field_name("receiver")
    named = node
    while inner := _child_with_the_name(named):
        named = inner
        if named.type == "qualified_identifier":
            break
    name = (named.text or b"")[:200].decode(errors="replace").strip("\"'")
    owner = re.search(rb"(\w+)(?:\[.*\])?\)$", receiver.text or b"") if receiver else None
    return f"{owner[1].decode()}.{name}" if owner else name


def _child_with_the_name(node: "Node") -> "Node | None":
    for field in _NAME_FIELDS:
        child = node.child_by_field_name(field)
        if child:
            return child
    if node.type in _NAMED_BY_FIRST_CHILD and node.named_children:
        return node.named_children[0]
    return None


def _extent(node: "Node") -> tuple[int, int]:
    parent = node.parent
    whole = parent if parent and parent.type in ("decorated_definition", "template_declaration") else node
    first_row, _ = whole.start_point
    last_row, column = whole.end_point
    last_line = last_row + 1 if column > 0 else last_row
    return first_row + 1, last_line


@cache
def _language(grammar: Grammar) -> "Language":
    from tree_sitter import Language

    return Language(getattr(importlib.import_module(f"tree_sitter_{grammar.package}"), grammar.entry)())


@cache
def _query(grammar: Grammar) -> "Query":
    from tree_sitter import Query

    return Query(_language(grammar), f"[{grammar.definitions}] @definition")
