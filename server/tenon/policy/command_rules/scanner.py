"""Finds every command in a text, in one pass that accepts anything.

tree-sitter cannot do this: it overlooks some backticks, joins some lines and gives up on PowerShell.
"""

import re
from dataclasses import dataclass, field

BEFORE_A_COMMAND = {"if", "then", "elif", "else", "while", "until", "do", "!", "coproc", ".", "{", "}"}
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)", re.DOTALL)
_EXPANSION = r"\\.|`(?:[^`\\]|\\.)*+`?|\$[({$]"
_IN_QUOTES = re.compile(rf'{_EXPANSION}|[^\\`$"]+|.', re.DOTALL)
_IN_CODE = re.compile(
    rf"""{_EXPANSION}|\$'(?:[^'\\]|\\.)*+'|'[^']*+'|\$"|[<>]\(|<<[<-]?|&?>[>&|]?|<[&>]?|\w+|.""", re.DOTALL
)
_DESCRIPTOR = re.compile(r"\d+|\{\w+\}")
_UNKNOWN = "\0"  # stands for the result of a substitution


@dataclass
class CommandScan:
    commands: list[list[str]] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)  # the code between backticks
    # Here-documents and here-strings, each with whether substitutions in it are still to run.
    inputs: list[tuple[str, bool]] = field(default_factory=list)


@dataclass
class _Level:
    closer: str = ""
    in_quotes: bool = False
    words: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    has_quotes: bool = False
    redirect: str = ""
    open_cases: int = 0


def scan(text: str, *, as_document: bool = False) -> CommandScan:
    """Find the commands. With `as_document` the text is a here-document, where only substitutions run."""
    return _Scanner(text, as_document).run()


class _Scanner:
    def __init__(self, text: str, as_document: bool) -> None:
        self.text = text
        self.position = 0
        self.as_document = as_document
        self.levels = [_Level(in_quotes=as_document)]
        self.awaited_documents: list[tuple[str, bool]] = []
        self.found = CommandScan()

    def run(self) -> CommandScan:
        while match := self._next_token():
            self.position = match.end()
            self._take(match[0], self.levels[-1])
        code_levels = self.levels[1:] if self.as_document else self.levels
        for level in code_levels:
            self._end_command(level)
        return self.found

    def _next_token(self) -> re.Match[str] | None:
        pattern = _IN_QUOTES if self.levels[-1].in_quotes else _IN_CODE
        return pattern.match(self.text, self.position)

    def _take(self, token: str, level: _Level) -> None:
        if token[0] == "\\":
            if token != "\\\n":
                kept = level.in_quotes and token[-1] not in '\\"$`'
                level.pieces.append(token if kept else token[1:])
                level.has_quotes = True
        elif token[0] == "`":
            self.found.scripts.append(re.sub(r"\\([\\`$])", r"\1", token[1:].removesuffix("`")))
            level.pieces.append(_UNKNOWN)
        elif token in ("$(", "${") or (token in ("<(", ">(") and not level.in_quotes):
            level.pieces.append(_UNKNOWN)
            # In `${name:-text}` only substitutions run; `${ command; }` runs it all.
            is_text = token == "${" and not self.text.startswith((" ", "\t", "\n", "|"), self.position)
            closer = "}" if token == "${" else ")"
            self.levels.append(_Level(closer, words=[":"] if is_text else []))
        elif token in ('"', '$"'):
            level.in_quotes = not level.in_quotes or (self.as_document and len(self.levels) == 1)
            level.pieces.append("")
            level.has_quotes = True
        elif level.in_quotes:
            level.pieces.append(token)
        else:
            self._take_code(token, level)

    def _take_code(self, token: str, level: _Level) -> None:
        if token[-1] == "'":
            if level.closer == "}":
                # Within "${name:-'text'}" single quotes protect nothing.
                self.found.inputs.append((token, True))
            level.pieces.append(_ESCAPE.sub(_unescaped, token[2:-1]) if token[0] == "$" else token[1:-1])
            level.has_quotes = True
        elif token == level.closer:
            self._end_command(level)
            if token == "}" or not level.open_cases:  # Otherwise it ends a pattern.
                self.levels.pop()
        elif token == "(":
            self._end_command(level)
            if level.closer != "}":  # In `${name:-(}` it opens nothing.
                self.levels.append(_Level(")"))
        elif token in ";&|)\n\r":
            self._end_command(level)
            if token == "\n":
                self._read_documents()
        elif token.isspace():
            self._end_word(level)
        elif token[0] in "<>&":
            if not level.has_quotes and _DESCRIPTOR.fullmatch("".join(level.pieces)):
                level.pieces.clear()
            self._end_word(level)
            level.redirect = token
        elif token == "#" and not level.pieces and level.closer != "}":
            self.position = self._line_end()
        else:
            level.pieces.append(token)

    def _end_word(self, level: _Level) -> None:
        if not level.pieces:
            return
        word = "".join(level.pieces)
        if level.redirect == "<<<":
            self.found.inputs.append((word, False))
        elif level.redirect.startswith("<<"):
            self.awaited_documents.append((word, not level.has_quotes))
        elif not level.redirect:
            level.words.append(word)
        level.pieces = []
        level.redirect = ""
        level.has_quotes = False

    def _end_command(self, level: _Level) -> None:
        self._end_word(level)
        if level.words:
            self.found.commands.append(level.words)
            first = next((word for word in level.words if word not in BEFORE_A_COMMAND), "")
            if first == "case":
                level.open_cases += 1
            elif first == "esac" and level.open_cases > 0:
                level.open_cases -= 1
        level.words = []
        level.redirect = ""

    def _read_documents(self) -> None:
        for delimiter, expands in self.awaited_documents:
            lines = []
            while self.position < len(self.text):
                end = self._line_end()
                line = self.text[self.position : end]
                self.position = end + 1
                if line.strip() == delimiter:
                    break
                lines.append(line)
            else:
                # With no end it may have been a shift, as in `$((1 << 2))`.
                self.found.scripts.append("\n".join(lines))
            self.found.inputs.append(("\n".join(lines), expands))
        self.awaited_documents.clear()

    def _line_end(self) -> int:
        end = self.text.find("\n", self.position)
        return len(self.text) if end < 0 else end


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return {"n": "\n", "t": "\t"}.get(code, code)
