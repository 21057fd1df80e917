"""The classes, functions and types that a source file defines, found with tree-sitter."""

import importlib
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from tenon.text.display import one_line
from tenon.text.line_ends import with_line_end

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

MOST_CHARACTERS = 2_000_000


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


def outline(text: str, grammar: Grammar) -> list[str]:
    """A line for each definition, such as `3-9 | class A:`, with members indented."""
    from tree_sitter import Parser, QueryCursor

    language, query = _load(grammar)
    source = with_line_end(text).encode(errors="replace")
    nodes = QueryCursor(query).captures(Parser(language).parse(source).root_node).get("definition", [])
    lines = source.split(b"\n")
    rows: list[str] = []
    open_ends: list[int] = []
    previous = -1
    for node in sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)):
        # An annotation may come before the line that has the name.
        row, _ = (
            node.child_by_field_name("name") or node.child_by_field_name("declarator") or node
        ).start_point
        if row == previous:
            continue
        previous = row
        while open_ends and open_ends[-1] <= node.start_byte:
            open_ends.pop()
        signature = one_line(lines[row].strip().decode().removesuffix("{").rstrip(), 160)
        first, last = _extent(node)
        rows.append(f"{first}-{last} | {'  ' * len(open_ends)}{signature}")
        open_ends.append(node.end_byte)
    return rows


def _extent(node: "Node") -> tuple[int, int]:
    parent = node.parent
    whole = parent if parent and parent.type in ("decorated_definition", "template_declaration") else node
    (first, _), (last, column) = whole.start_point, whole.end_point
    return first + 1, last + (column > 0)


@cache
def _load(grammar: Grammar) -> tuple["Language", "Query"]:
    from tree_sitter import Language, Query

    language = Language(getattr(importlib.import_module(f"tree_sitter_{grammar.package}"), grammar.entry)())
    return language, Query(language, f"[{grammar.definitions}] @definition")
