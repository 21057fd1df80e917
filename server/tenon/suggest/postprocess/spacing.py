"""The white space between the cursor and a suggestion."""

import re

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.syntax import SCRIPT_LANGUAGES, opens_block
from tenon.text.line_ends import margin_of

_KEYWORDS = {
    *("return", "import", "from", "raise", "yield", "await", "async", "assert", "lambda", "while", "elif"),
    *("const", "local", "function", "export", "throw", "class", "typeof", "elseif", "extends", "except"),
}
# These also start many names, so they need the buffer as a witness.
_SHORT_KEYWORDS = {"if", "in", "is", "or", "and", "not", "for", "def", "as", "with", "new", "let", "else"}
_WORD_ENDING = re.compile(r"_\w*|s|d|e[drs]|ers|ing|lib|al|ly|es?|ion|ions|ants?|ruct\w*|method|code|io")
_OPERATOR = r"(?:[-+*/%|&<>=!~:]?=|[=!]==|[-+*/%<>?|]|&&|\|\||=>|->|\.\.|\?\?)"
_INFIX = re.compile(r"(?:in|if|else|and|or|as|import|is|for|extends|implements|from)\s|(?:then|do)$", re.M)
_WHOLE_WORDS = {"the", "of", "to", "and", "for", "that", "with", "from", "when", "which", "if", "this", "was"}
# These also start or end many words.
_SMALL_WORDS = {"a", "an", "as", "at", "be", "by", "in", "is", "it", "on", "or", "not", "are", "can", "will"}


def join_line(cursor: CursorContext, text: str) -> str:
    """Fix the white space between the cursor's line and the suggestion."""
    line = cursor.line
    bare = text.lstrip(" \t")
    if not line.strip():
        return bare if line and cursor.rest.strip() else text
    if not bare or bare[0] == "\n" or cursor.nesting.quote in ("'", '"'):
        return text
    if line[-1] in " \t":
        return bare
    if cursor.in_prose:
        return " " + text if text == bare and _prose_needs_space(cursor, text) else text
    if not cursor.rest.strip() and _starts_next_line(cursor, text):
        return "\n" + text
    return " " + text if text == bare and _needs_space(cursor, text) else text


def _starts_next_line(cursor: CursorContext, text: str) -> bool:
    line = cursor.line
    margin = margin_of(text)
    if margin:
        return margin != " " and not re.match(r"\s*(?:#|//|--)", text)
    if line.endswith(":"):
        header = r"\s*(?:async|def|class|if|elif|else|for|while|try|except|finally|with)\b"
        return cursor.language == "python" and bool(re.match(header, line)) and not cursor.nesting.brackets
    if line.endswith("{"):
        return bool(re.search(r"(?:\)|=>|else|try) \{$", line)) and text[0] != "}"
    if cursor.language == "lua" and line.endswith((" then", " do", ")")):
        return text[0].isalpha() and opens_block(line)
    return line.endswith(";")


def _prose_needs_space(cursor: CursorContext, text: str) -> bool:
    line = cursor.line[-80:]
    last_word = re.split(r"\W", line)[-1]
    next_word = re.split(r"\W", text)[0]
    if not next_word:
        return False
    if not last_word:
        mark = r"^\s*(?:#|//|--|\*)$|[a-z)`],$|[a-z]{3}:$"
        follows_code_span = line[-1] == "`" and line.count("`") % 2 == 0 and len(next_word) > 2
        return next_word[0].isalpha() and bool(re.search(mark, line) or follows_code_span)
    if (
        cursor.has_word(last_word + next_word)
        or not (last_word + next_word).isalpha()
        or last_word + next_word in ("into", "cannot")
    ):
        return False

    def known(word: str) -> bool:
        return word.lower() in _WHOLE_WORDS | _SMALL_WORDS or (len(word) > 2 and cursor.has_word(word))

    if _WORD_ENDING.fullmatch(next_word):
        return False
    if len(last_word) > 2 and (
        next_word in _WHOLE_WORDS or (last_word in _WHOLE_WORDS and len(next_word) > 4)
    ):
        return True
    return (
        len(last_word) > 1
        and known(next_word)
        and (known(last_word) or (len(last_word) > 3 and len(next_word) > 3))
    )


def _needs_space(cursor: CursorContext, text: str) -> bool:
    line = cursor.line[-80:]
    last_word = re.split(r"[^\w.]", line)[-1]
    next_word = re.split(r"\W", text)[0]
    if last_word and next_word:
        name = last_word.rpartition(".")[2]
        if not name or cursor.has_word(name + next_word):
            return False
        if last_word in _KEYWORDS:
            return not _WORD_ENDING.fullmatch(next_word)
        if last_word in _SHORT_KEYWORDS:
            return (
                cursor.has_word(next_word)
                or (last_word == "def" and "(" in text)
                or next_word in ("not", "None")
            )
        return bool(_INFIX.match(text)) and (
            len(next_word) > 2 or len(last_word) == 1 or cursor.has_word(name)
        )
    if last_word in _KEYWORDS | _SHORT_KEYWORDS and re.match(r"['\"{\[]", text):
        return True
    if re.search(rf"\s{_OPERATOR}$", line):
        binary = re.search(r"[\w)\]'\"] \S+$", line) and not re.search(r"\b(?:return|in|and|or) \S+$", line)
        return bool(re.match(r"[\w'\"(\[{]", text) and (line[-1] in "=+" or binary))
    if line.endswith(","):
        return text[0] not in ")]}" and (cursor.mentions(", ") or ", " in text or not re.search(r",\S", line))
    if line.endswith(":"):
        in_slice = any(closer == "]" for closer, _ in cursor.nesting.brackets[-1:])
        spaced = cursor.language in SCRIPT_LANGUAGES | {"python", "json", "css"}
        return spaced and not in_slice and cursor.mentions(": ")
    if line.endswith("{"):
        return (
            text[0] != "}"
            and " }" in text.partition("\n")[0] + cursor.rest
            and text.count(" }") > text.count("{ ")
        )
    if re.match(rf"{_OPERATOR} |\{{(?:\n|$)", text) and text[0] != ">":
        return bool(re.search(r"[\w)\]'\"]$", line))
    return line[-1] in ")]'\"" and not cursor.nesting.quote and bool(_INFIX.match(text))
