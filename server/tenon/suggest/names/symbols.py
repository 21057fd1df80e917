"""One variable, function or member, and which occurrences of its name in any file mean it.

Types are not known, so an occurrence that could mean something else is left out.
"""

import builtins
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tenon.suggest.names.languages import GO, PYTHON, RUST, SCRIPT, C, language_of, module_name, path_of
from tenon.suggest.names.occurrences import Occurrence, class_around
from tenon.suggest.names.source_file import SourceFile, ancestors, place_of

# After a dot, these are more often the standard library's than the project's.
_COMMON_MEMBERS = frozenset([*dir(dict), *dir(list), *dir(set), *dir(str)]) | frozenset(
    """
    name value id type data size length len text path message key read write close open run start end next
    push map filter reduce has set delete slice concat includes then catch log error on emit send call apply
    new from into iter clone put contains equals toString String Error Close Read Write Len
    """.split()  # noqa: SIM905
)
# In TypeScript, `constructor(private name)` declares a member too.
_PARAMETER_PROPERTY = re.compile(r"(?:private|protected|public|readonly) ")
_IMPORT_LINE = re.compile(r"^[ \t]*(?:import|from|\w+ \w+ = require)\b.*", re.MULTILINE)


@dataclass(frozen=True)
class Symbol:
    home: SourceFile
    origin: Occurrence  # any one occurrence in `home`
    name: str  # as other files still spell it

    @property
    def is_shared(self) -> bool:
        """Whether other files may refer to the symbol."""
        origin = self.origin
        if origin.kind == "member":
            return bool(origin.owner)
        if origin.module is not None:
            return True
        declaration = origin.declaration
        if declaration is None or declaration.scope is not None:
            return False
        if declaration.statement.type in self.home.language.imports:
            return False
        if self.home.language is SCRIPT:
            # Importers choose their own name for a default export.
            line = self.home.lines[self.home.line_at(declaration.name.start_byte)]
            return not line.lstrip().startswith("export default")
        return not (self.home.language is C and _is_static(self.home, origin))

    def may_be_in(self, buffer: str) -> bool:
        return buffer == self.home.buffer or (self.is_shared and language_of(buffer) is self.home.language)

    def references(self, source: SourceFile, found: Sequence[Occurrence]) -> list[Occurrence]:
        """Return those of a file's occurrences that mean this symbol."""
        if self.origin.kind == "member":
            return self._as_member(source, found)
        if source.buffer != self.home.buffer:
            return self._from_outside(source, found)
        if self.origin.kind == "import":
            return [self.origin]
        declared_at = self.origin.declared_at
        uses = [other for other in found if other.kind == "variable" and other.declared_at == declared_at]
        declaration = self.origin.declaration
        if declaration and _PARAMETER_PROPERTY.match(self.home.text(declaration.statement)):
            owner = class_around(self.home, declaration.statement)
            uses += [other for other in found if other.kind == "member" and other.owner == owner]
        return sorted(uses, key=lambda use: use.start)

    def _as_member(self, source: SourceFile, found: Sequence[Occurrence]) -> list[Occurrence]:
        origin = self.origin
        members = [other for other in found if other.kind == "member" and other.is_method == origin.is_method]
        if not origin.owner:
            if self.name in _COMMON_MEMBERS and self.home.data[origin.end : origin.end + 1] == b"(":
                return []  # One call of the standard library became another.
            return [other for other in members if origin.receiver and other.receiver == origin.receiver]
        is_home = source.buffer == self.home.buffer
        shares_owner = is_home or self._shares_names_with(source)
        rivals = {other.owner for other in members if other.is_declaration}
        if shares_owner:
            rivals.discard(origin.owner)
        knows_owner = origin.owner.encode() in source.data
        is_unambiguous = knows_owner and not rivals and self.name not in _COMMON_MEMBERS
        references = []
        for other in members:
            if origin.owner in (other.owner, other.receiver):
                is_meant = origin.owner not in rivals
            elif other.owner:  # It may be inherited.
                is_meant = other.owner not in rivals and _extends(source, other.owner, origin.owner)
            elif other.is_declaration:
                is_meant = False
            else:
                is_meant = is_unambiguous or _is_instance(source, other, origin.owner)
            if is_meant:
                references.append(other)
        return references

    def _from_outside(self, source: SourceFile, found: Sequence[Occurrence]) -> list[Occurrence]:
        modules = self._module_names()
        imports = [other for other in found if other.module in modules]
        declarations = [other.declared_at for other in imports if other.kind == "variable"]
        sees_it = self._shares_names_with(source)
        if sees_it and source.language is C:
            # A prototype declares the same function, and a static one is another.
            sees_it = not any(_is_static(source, other) for other in found)
        if source.language is PYTHON:
            # A name that nothing declares can only have come by `import *`.
            sees_it = self.origin.module is None and not hasattr(builtins, self.name)
        references = []
        for other in found:
            if other.kind == "variable" and other.declaration:
                is_prototype = sees_it and source.language is C and not other.is_local
                is_meant = is_prototype or other.declared_at in declarations
            elif other.kind == "variable":
                is_meant = sees_it
            elif other.kind == "member":
                is_meant = self.origin.module is None and self._is_module(source, other.receiver)
            else:
                is_meant = other in imports
            if is_meant:
                references.append(other)
        return references

    def _module_names(self) -> set[str]:
        """Return the names of the modules that offer the symbol. A package may pass on its files' names."""
        if self.origin.module is not None:
            return {self.origin.module}
        folder = path_of(self.home.buffer).parent
        return {module_name(self.home.buffer), folder.name, "", "crate", "super"}

    def _is_module(self, source: SourceFile, receiver: str) -> bool:
        """Tell whether what stands before a dot is the symbol's module, under its own name or another."""
        module = module_name(self.home.buffer)
        name = re.split(r"\.|::", receiver)[-1]
        if source.language in (GO, RUST):
            return name == module
        imports = _import_lines(source)
        return any(
            {name, module} <= set(re.findall(r"[\w-]+", line)) for line in imports if _binds(line, name)
        )

    def _shares_names_with(self, source: SourceFile) -> bool:
        reach = source.language.shares_names_in
        same_folder = path_of(source.buffer).parent == path_of(self.home.buffer).parent
        return reach == "project" or (reach == "folder" and same_folder)


@lru_cache(4)
def _import_lines(source: SourceFile) -> list[str]:
    return _IMPORT_LINE.findall(source.data.decode())


def _binds(import_line: str, name: str) -> bool:
    """Tell whether an import makes a name stand for a whole module."""
    word = re.escape(name)
    if re.search(rf"\bas {word}\b|\b{word} = require\(", import_line):
        return True
    # In `from shapes import circle`, the name is one of the module's and not the module.
    return bool(re.fullmatch(rf"\s*(?:from [\w.]+ )?import (?:[\w.]*\.)?{word}\s*", import_line))


def _is_static(source: SourceFile, occurrence: Occurrence) -> bool:
    declaration = occurrence.declaration
    if declaration is None or declaration.scope is not None:
        return False
    return source.text(declaration.statement).startswith("static")


def _extends(source: SourceFile, child: str, base: str) -> bool:
    header = rf"\b(?:class|interface|struct) {re.escape(child)}\b[^\n{{]*\b{re.escape(base)}\b"
    return bool(re.search(header, source.data.decode()))


def _is_instance(source: SourceFile, member: Occurrence, owner: str) -> bool:
    """Tell whether the function around a member makes its receiver from the class, or gives it that type."""
    if re.match(rf"(?:new )?{re.escape(owner)}\(", member.receiver):
        return True
    functions = (outer for outer in ancestors(member.node) if place_of(outer).endswith(".body"))
    body = next(
        (outer for outer in functions if outer.parent and outer.parent.child_by_field_name("name")), None
    )
    start = body.parent.start_byte if body and body.parent else 0
    receiver = re.escape(member.receiver)
    named = re.escape(owner)
    typed = rf"\b{receiver}(?:: | :?= | )(?:new |&mut |[&*])?{named}\b(?![\[.])|\b{named}[ *&]+{receiver}\b"
    return bool(member.receiver and re.search(typed, source.data[start : member.start].decode()))
