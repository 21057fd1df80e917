"""Refuses text that only stands for a file's content: "... rest unchanged", or a numbered listing."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise

from tenon.core.errors import EDIT_TOOL, ToolError
from tenon.text.display import one_line
from tenon.text.line_ends import with_line_end

_LONGEST_PLACEHOLDER = 200
_COMMENT = re.compile(
    r"""(?:^|(?<=[\s{(\[,;]))(?:\{?/\*+|//+|\#+|<!--|--(?:\[\[)?|\{\#|\{-|\(\*|<%[-\#]*|<\#)(?P<text>.*)
    |^(?:;+|%+|\*|'(?!.*')|"(?!.*")|\"\"\"|!|::|rem\s)(?P<whole>.*)""",
    re.VERBOSE | re.IGNORECASE,
)
_DOTS = re.compile(r"\.{3,}|…+|⋯+|。{3,}")
_DOTTED_PROSE = re.compile(r"[\[(<（]?(?:\.{3,}|…+)(?:\s|[(\[][\w ]+[)\]]$|[^\x00-\x7f])|[\[(（].*[\])）]$")
_DECORATION = " \t.…⋯。()[]{}<>（）【】*/#-=%\"'!:,;"
_CODE = (
    r"(?:code|file|functions?|methods?|class(?:es)?|implementations?|logic|contents?|body|imports?|lines?"
    r"|tests?|cases|components?|config(?:uration)?|settings|styles?|rules|fields|properties|props|routes"
    r"|handlers|sections?|module|script|document|entries|items|definitions|members|markup|html|css|text)"
)
_SAME = (
    r"(?:unchanged|unmodified|untouched|omitted|elided|(?:the )?same(?: as (?:before|above|original))?"
    r"|as (?:before|is|it was|they were)|as-is)"
)
_STAYS = r"(?:(?:remains?|stays?|is|are|kept|left) )*"
_REST = r"(?:rest|remainder|remaining|existing|previous|original|other|unchanged|same|everything else)"
_WHICH = r"(?:(?:keep|insert|leave) )?(?:(?:all|the|your) )*"
# The whole comment says that something is left out.
_OMISSION = re.compile(
    rf"{_WHICH}{_REST}\b(?: \S+){{0,6}}? \(?{_STAYS}{_SAME}(?: here| below| above)?"
    rf"|{_WHICH}(?:\w+ )?{_CODE} {_STAYS}{_SAME}"
    rf"|{_WHICH}(?:rest|remainder) of (?:\S+ ){{0,3}}{_CODE}(?: here| goes here| follows| continues)?"
    rf"|{_WHICH}(?:existing|previous|original|remaining|unchanged) (?:\w+ )?(?:code|implementation)"
    rf"|{_WHICH}{_REST} (?:\S+ ){{0,3}}{_CODE} (?:go(?:es)? )?here"
    r"|.*\b(?:omitted|truncated|removed|skipped) for brevity\b.*"
    r"|.{0,2}(?:其余|其他|其它|剩余|剩下|以下|以上|后续|后面|原有|现有).{0,12}(?:不变|省略|同上|照旧|保持原样|未改动|未修改)"
    r"|(?:此处|这里|以下)?省略.{0,10}(?:代码|内容|部分|方法|函数|实现|行)|(?:代码|内容|实现)(?:保持)?(?:不变|省略|同上)"
    r"|(?:保留|保持)?(?:原有|现有|其余)的?(?:代码|实现)(?:不变)?"
)
# Enough beside an ellipsis.
_HINT = re.compile(
    rf"^{_WHICH}(?:{_REST}|more|etc|and so on|snip|truncated|no changes?)\b|\b{_SAME}$|^{_CODE}$"
    rf"|^\d+ (?:more |other )?{_CODE}|其余|其他|其它|剩余|原有|现有|省略|不变|同上"
)
# Could be an honest remark, so it counts only where the text shrinks.
_VAGUE = re.compile(rf"{_STAYS}{_SAME}|no changes?(?: here| below| above)?|{_REST} {_CODE}|省略|略|不变|同上")
_GUTTER = re.compile(r" *(\d{1,9}) \|(?: (.*)|$)")
_TABLE_RULE = re.compile(r"^[ |:]*-[-: ]*[|+][-|+: ]*$", re.MULTILINE)


def reject_omissions(old: str, new: str) -> None:
    """Raise `ToolError` if `new` holds a placeholder for omitted text, or line numbers from a listing.

    `old` is what `new` replaces: a whole file, nothing for a new one, or a block's SEARCH.
    """
    old_lines = _nonblank_lines(old)
    new_lines = _nonblank_lines(new)
    known = {line.strip() for line in old_lines}
    added = [line for line in new_lines if line.strip() not in known]
    line = _copied_gutter(old_lines, new_lines, added)
    if line:
        raise ToolError(
            f"`{one_line(line)}` starts with a line number from a listing, which is not part of the "
            "file. This edit was not applied.",
            advice="Send the text again without the numbers and bars.",
        )
    line = _placeholder(old_lines, new_lines, added)
    if line:
        raise ToolError(
            f"`{one_line(line.strip())}` is a placeholder: it would be written as it is, and the text "
            "it stands for would be lost. This edit was not applied.",
            advice=f"Write that text out in full, or give {EDIT_TOOL} only the lines to change.",
        )


def _nonblank_lines(text: str) -> list[str]:
    return [line for line in with_line_end(text).split("\n") if line.strip()]


def _placeholder(old: list[str], new: list[str], added: list[str]) -> str | None:
    dropped = Counter(map(str.strip, old)) - Counter(map(str.strip, new))
    if not dropped:
        return None
    shrinks = len(new) <= len(old) and dropped.total() > 1
    has_braces = any(line.endswith((";", "{")) for line in dropped)
    has_python = any(line.lstrip().startswith("def ") for line in new)
    # A comment that takes the place of another comment drops no code.
    drops_code = not all(_COMMENT.match(line) for line in dropped)
    for line in map(str.strip, added):
        if len(line) > _LONGEST_PLACEHOLDER or not (drops_code or shrinks):
            continue
        if _DOTS.fullmatch(line):
            # A bare ellipsis is code in Python, but not among braces.
            if shrinks and has_braces and not has_python:
                return line
        else:
            remark = _remark(line)
            if remark is not None and _marks_omission(remark, shrinks=shrinks):
                return line
    return None


def _remark(line: str) -> str | None:
    """Return the comment on a line, or the line itself if it is an aside in brackets or after an ellipsis."""
    if _DOTTED_PROSE.match(line):
        return line
    comment = _COMMENT.search(line)
    if comment is None:
        return None
    code = line[: comment.start()]
    is_inside_a_string = code.count('"') % 2 or code.count("'") % 2
    if is_inside_a_string:
        return None
    remark = comment["text"] or comment["whole"] or ""
    # After code, only an ellipsis or an empty body makes a comment stand for something.
    follows_code = bool(code) and not code.rstrip().endswith(("{", "pass", "..."))
    return None if follows_code and not _DOTS.search(remark) else remark


def _marks_omission(remark: str, *, shrinks: bool) -> bool:
    words = " ".join(_DOTS.sub(" ", remark).lower().split()).strip(_DECORATION)
    if _OMISSION.fullmatch(words):
        return True
    if not _DOTS.search(remark):
        return shrinks and bool(_VAGUE.fullmatch(words))
    if not words:
        return shrinks
    leads = bool(_DOTS.match(remark.lstrip(" \t([（<*")))
    return bool(_HINT.search(words)) and (shrinks or (leads and len(words.split()) <= 6))


def _copied_gutter(old: list[str], new: list[str], added: list[str]) -> str | None:
    numbered = [found for found in map(_GUTTER.match, added) if found]
    if not numbered or any(_GUTTER.match(line) for line in old):
        return None
    texts = [(found[2] or "").strip() for found in numbered]
    is_listing = len(numbered) >= 0.8 * len(new)
    if not is_listing and any(line.lstrip().startswith(("```", "-->")) for line in new):
        return None
    dropped = {line.strip() for line in old} - {line.strip() for line in new}
    if any(len(text) > 3 and text in dropped for text in texts):
        return numbered[0].string
    is_table = all("|" in text for text in texts) or _TABLE_RULE.search("\n".join([*old[:50], *new]))
    if is_table or len(numbered) < 0.8 * len(added):
        return None
    if len(numbered) > 1:
        counts_up = all(int(below[1]) - int(above[1]) in (0, 1, 2) for above, below in pairwise(numbered))
        is_code = is_listing or any((found[2] or "").startswith(("  ", "\t")) for found in numbered)
        copied = counts_up and is_code and not any(" | " in line for line in old[:50])
    else:
        # `1 | 2 => …` is a pattern, not a line number.
        copied = not texts[0][:1].isdigit() and any(_alike(texts[0], line) for line in sorted(dropped)[:50])
    return numbered[0].string if copied else None


def _alike(line: str, other: str) -> bool:
    return "|" not in other and SequenceMatcher(None, line[:200], other[:200]).ratio() > 0.6
