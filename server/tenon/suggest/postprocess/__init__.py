"""Turns a model's reply into text that fits at the cursor.

With the cursor after `total = su`, a chat model may reply with a code fence around `total = sum(prices)`.
Only `m(prices)` must be inserted. That takes four steps:

1. Drop thinking, fences, tags and remarks. A fill-in-the-middle model's output is not searched for them.
2. Drop a repeat of the text before the cursor, and fix a doubled or missing space.
3. Give the lines the file's indentation and line ends.
4. Drop a repeat of the text after the cursor, but keep a closing bracket that is needed.

The steps use no parser, so a bracket or a quote inside a regular expression can mislead them. A remark is
recognised by the shape of an English sentence. A missing space between two words often cannot be told
from the rest of a word.
"""

from tenon.suggest.postprocess.code_extraction import extract_code, may_introduce_code
from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.indentation import reindent
from tenon.suggest.postprocess.prefix_overlap import drop_echo, may_be_echo
from tenon.suggest.postprocess.spacing import join_line
from tenon.suggest.postprocess.truncation import end_block, end_in_line

__all__ = ["fit", "is_complete"]


def fit(before: str, after: str, reply: str, language: str, *, chat: bool = True) -> str | None:
    """Return the text to insert between `before` and `after`, or None if nothing in the reply fits."""
    cursor = CursorContext(before, after, language)
    code, _ = extract_code(cursor, reply, chat)
    text, _ = _fit_code(cursor, code, chat)
    return text.replace("\n", cursor.line_end) if text.strip() else None


def is_complete(before: str, after: str, partial_reply: str, language: str, *, chat: bool = True) -> bool:
    """Return whether the rest of the stream can be left unread."""
    cursor = CursorContext(before, after, language)
    whole_lines = partial_reply[: partial_reply.rfind("\n") + 1]
    code, closed = extract_code(cursor, whole_lines, chat)
    if closed:
        return True
    if chat and may_introduce_code(code):
        return False
    if not code.strip() or may_be_echo(cursor, code):
        return False
    _, has_ended = _fit_code(cursor, code, chat)
    return has_ended


def _fit_code(cursor: CursorContext, code: str, chat: bool) -> tuple[str, bool]:
    """Return the insertion, and whether it ends before the reply does."""
    if not code.strip():
        return "", False
    text, margin = drop_echo(cursor, code, chat)
    if chat and margin is None:
        text = join_line(cursor, text)
    if cursor.rest.strip():
        return end_in_line(cursor, text)
    return end_block(cursor, reindent(cursor, text, margin) if chat else text)
