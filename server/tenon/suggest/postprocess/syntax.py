"""Just enough of each language to follow brackets, strings and comments in a fragment."""

import re
from dataclasses import dataclass, field
from functools import cache

from tenon.text.line_ends import margin_of

PROSE_LANGUAGES = {
    *("markdown", "mdx", "plaintext", "text", "restructuredtext", "rst", "latex", "tex"),
    *("asciidoc", "org", "git-commit", "gitcommit"),
}
SCRIPT_LANGUAGES = {"javascript", "typescript", "javascriptreact", "typescriptreact", "vue", "svelte"}
SHELL_LANGUAGES = {"shellscript", "sh", "bash", "zsh"}
MARKUP_LANGUAGES = {"html", "xml", "javascriptreact", "typescriptreact", "vue", "svelte"}
_HASH_LANGUAGES = {"python", "ruby", "perl", "r", "yaml", "toml", "makefile", "make", "dockerfile", "elixir"}

DEFINITION = re.compile(
    r"\s*(?:(?:export|default|async|local|pub|public|private|protected|static|abstract)\s+)*"
    r"(?:(?:def|class|function|func|fn|interface|impl|struct|enum)\*?\s+[\w(]"
    r"|[\w.]+ = (?:async )?function\b)"
)
CLOSER = re.compile(r"\s*(?:[)\]}]|</|(?:end|until|else|elseif|elif|except|finally|fi|done|esac)\b)")
COMMENT = re.compile(r"\s*(?:#|//|--|/\*|\*(?:[ /]|$))")
OPENER = re.compile(
    r"(?:[:{(\[<]|=>|\b(?:then|do|else|repeat)|\bfunction\b[\w .:]*\([^()]*\))\s*(?:(?:#|//|--) .*)?$"
)
_PAIRS = {"(": ")", "[": "]", "{": "}", "function": "end", "if": "end", "do": "end", "repeat": "until"}
_CLOSERS = set(_PAIRS.values())


@dataclass
class Nesting:
    """What is open at some point of the text."""

    brackets: list[tuple[str, int]] = field(default_factory=list)  # Closer, and its opener's indentation.
    quote: str = ""  # What ends the open string or comment.
    errors: int = 0
    indent: int = 0


def opens_block(line: str) -> bool:
    return not COMMENT.match(line) and bool(OPENER.search(line[-120:]))


def indent_width(line: str) -> int:
    return len(margin_of(line).expandtabs(4))


@cache
def quotes(language: str) -> dict[str, str]:
    """Return how strings and comments start and end, longest first."""
    strings = {'"': '"'} if language in ("rust", "ocaml", "lisp", "clojure") else {'"': '"', "'": "'"}
    if language in PROSE_LANGUAGES:
        return {}
    if language in _HASH_LANGUAGES | SHELL_LANGUAGES:
        return {'"""': '"""', "'''": "'''", "#": "\n", **strings}
    if language == "lua":
        return {"--[[": "]]", "[=[": "]=]", "[[": "]]", "--": "\n", **strings}
    if language in ("sql", "haskell"):
        return {"--": "\n", **strings}
    if language in ("html", "xml"):
        return {"<!--": "-->", '"': '"'}
    template = {"`": "`"} if language in SCRIPT_LANGUAGES | {"go"} else {}
    return {"/*": "*/", "//": "\n", **template, **strings}


@cache
def _tokens(language: str) -> re.Pattern[str]:
    words = [r"\b(?:function|if|do|repeat|end|until)\b"] if language == "lua" else []
    return re.compile("|".join([*map(re.escape, quotes(language)), *words, r"\\.|[()\[\]{}]|\n[ \t]*"]))


@cache
def _ending(quote: str) -> re.Pattern[str]:
    escape = r"\\[\s\S]|" if quote[0] in "\"'`" else ""
    return re.compile(escape + re.escape(quote) + ("|\n" if quote in ("'", '"') else ""))


def scan(text: str, language: str, start: Nesting) -> Nesting:
    """Return what is open once `text` has followed `start`."""
    brackets = list(start.brackets)
    quote = start.quote
    errors = start.errors
    indent = start.indent
    tokens = _tokens(language)
    ends = quotes(language)
    position = 0
    while found := (_ending(quote) if quote else tokens).search(text, position):
        token = found[0]
        position = found.end()
        if token[0] == "\\":
            continue
        if quote:
            if token == "\n":
                if quote != "\n":  # A string was left open.
                    errors += 1
                position -= 1  # The newline is read again, for the next line's indentation.
            quote = ""
        elif token[0] == "\n":
            indent = indent_width(token[1:])
        elif token in ends:
            quote = ends[token]
        elif token not in _CLOSERS:
            brackets.append((_PAIRS[token], indent))
        elif brackets and brackets[-1][0] == token:
            indent = min(indent, brackets.pop()[1])
        else:
            errors += 1
    return Nesting(brackets, quote, errors, indent)
