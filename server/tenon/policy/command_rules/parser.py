"""Splits a line into simple commands, if nothing else in it can run code or write a file."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST_LINE = 20_000
_MOST_OPERATORS = 2000  # tree-sitter's time grows with their square
_BRANCHES = {"program", "list", "pipeline", "redirected_statement", "command", "command_name"}
_WORDS = {"word", "number", "string", "raw_string", "concatenation", "variable_assignment"}
_WORDS |= {"simple_expansion", "expansion"}
_JOINERS = {";", "&&", "||", "|", "|&"}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac"}
_KEYWORDS |= {"select", "function", "coproc", "!"}
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|(?:[12&]?>>?|<) */dev/null")
_VARIABLE = r"\$(?:[A-Za-z_]\w*+|\?|\{[A-Za-z_]\w*+\})"
_QUOTED = rf"""'[^']*+'|"(?:[^"\\$`]|\\.|{_VARIABLE}|\$(?=["|)]))*+"|\\."""
# tree-sitter overlooks some substitutions, so each word must also be harmless by its spelling.
_HARMLESS_WORD = re.compile(rf"""(?!#)(?:{_QUOTED}|{_VARIABLE}|[^\s'"\\$`;&|<>()])++""", re.ASCII)
_PIECE = re.compile(rf"""({_QUOTED})|[*?\[$]|\{{(?!\}})|(?<![^=:])~""", re.ASCII)
_ESCAPE_OR_VARIABLE = re.compile(r"\\.|(\$[\w?{])")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")


@dataclass(frozen=True)
class ShellWord:
    """A literal word without its quotes, or the spelling of one that bash will expand."""

    text: str
    literal: bool

    @property
    def spelling(self) -> str:
        if not self.literal:
            return self.text
        assignment = ASSIGNMENT.match(self.text)
        name = assignment[0] if assignment else ""
        return name + shlex.quote(self.text[len(name) :])


@dataclass(frozen=True)
class SimpleCommand:
    joiner: str  # what stands before it: `;`, `&&`, `||` or `|`
    words: tuple[ShellWord, ...]


def simple_commands(line: str) -> list[SimpleCommand] | None:
    line = line.strip(" \t\n")
    if len(line) > _LONGEST_LINE or "\\\n" in line or not re.sub("[\t\n]", "", line).isprintable():
        return None
    if sum(map(line.count, "|<>()[{")) > _MOST_OPERATORS:
        return None
    commands: list[SimpleCommand] = []
    joiner = ";"
    words: list[ShellWord] = []
    for kind, text in _tokens(line):
        if kind in _WORDS and _HARMLESS_WORD.fullmatch(text) and (words or _can_start(text)):
            words.append(_word(text))
        elif kind in _JOINERS and words:
            commands.append(SimpleCommand(joiner, tuple(words)))
            joiner = "|" if kind == "|&" else kind
            words = []
        elif kind == "newline":
            if words:
                commands.append(SimpleCommand(joiner, tuple(words)))
                joiner = ";"
                words = []
        elif not (kind == "file_redirect" and words and _HARMLESS_REDIRECT.fullmatch(text)):
            return None
    if words:
        return [*commands, SimpleCommand(joiner, tuple(words))]
    return commands if joiner == ";" else None


def _can_start(text: str) -> bool:
    """Return whether the word can safely start a command.

    A quoted `X=1` names a program, and bash evaluates the index in `x[i]=1`.
    """
    word = _word(text)
    if ASSIGNMENT.match(text):
        return True
    return text not in _KEYWORDS and not ASSIGNMENT.match(word.text) and not re.search(r"[\[\]{}]", text)


def _tokens(line: str) -> Iterator[tuple[str, str]]:
    """Yield node types and their text, with "unclear" where bash might split the line differently."""
    import tree_sitter
    import tree_sitter_bash

    source = line.encode()
    root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language())).parse(source).root_node
    if root.has_error:
        yield "unclear", line
    pending = [root]
    end = 0
    previous = ";"
    while pending:
        node = pending.pop()
        if node.type in _BRANCHES:
            pending.extend(reversed(node.children))
            continue
        gap = source[end : node.start_byte]
        text = source[node.start_byte : node.end_byte].decode()
        # `{name}>file` assigns a variable.
        redirects = text.startswith(">") and source[end - 1 : end] != b"}"
        apart = gap or previous in _JOINERS or node.type in _JOINERS or redirects
        if gap.strip(b" \t\n") or not apart:
            yield "unclear", text
        if b"\n" in gap:
            yield "newline", ""
        yield node.type, text
        end = node.end_byte
        previous = node.type
    if source[end:]:
        yield "unclear", line


def _word(spelling: str) -> ShellWord:
    for piece in _PIECE.finditer(spelling):
        quoted = piece[1]
        if not quoted or (quoted[0] == '"' and any(_ESCAPE_OR_VARIABLE.findall(quoted))):
            return ShellWord(spelling, literal=False)
    return ShellWord(_PIECE.sub(_unquoted, spelling), literal=True)


def _unquoted(piece: re.Match[str]) -> str:
    text = piece[0]
    if text[0] == "\\":
        return text[1]
    return text[1:-1] if text[0] == "'" else re.sub(r'\\([\\"$`])', r"\1", text[1:-1])
