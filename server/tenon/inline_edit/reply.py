"""Takes the new text out of a model's reply, and refuses a reply that has none."""

import re
from difflib import SequenceMatcher

from tenon.core.errors import TenonError
from tenon.inline_edit.target import Excerpt
from tenon.suggest.postprocess.code_extraction import LEAD_IN, REFUSAL, SENTENCE
from tenon.suggest.postprocess.syntax import PROSE_LANGUAGES, Nesting, scan
from tenon.text.display import one_line

CUT_OFF = "The model's reply was cut off. Try again, or select less."

_FENCE = re.compile(r"(?P<margin>[ \t]*)(?P<marker>`{3,}|~{3,}) ?(?P<info>[^`~]*)")
_MARKDOWN = ("markdown", "mdx")
_PROSE_FENCES = PROSE_LANGUAGES | {"", "md", "txt"}
_SELECTION_TAGS = re.compile(r"<selection>(.*?)(?:</selection>|\Z)", re.DOTALL)
_INLINE_CODE = re.compile(r"\s*(`+)([^`\n]+)\1\s*")
_INTRODUCTION = re.compile(r"(?:Sure|Certainly|Of course|Okay|Here(?: is|['’]s| are))\b.*[:：]\s*")
_DECLINES = re.compile(
    r"\s*(?:Sorry\b|Unfortunately, I\b|No changes? (?:is |are )?(?:needed|necessary|required)"
    r"|I(?:['’]m| am)? (?:sorry|apologi[sz]e|can['’]?t|cannot|won['’]t|will not|unable|not able)\b"
    r"|(?:Could|Can) you (?:please )?(?:clarify|specify)|很?抱歉|对不起)"
)


def new_text_in(reply: str, excerpt: Excerpt, *, is_whole: bool = True) -> tuple[str, str]:
    """Return the text that the model means for the selection, and a note on what else it wrote."""
    lines = reply.split("\n")
    opening = _wrapping_fence(lines, excerpt)
    note = ""
    if opening is None:
        text = _without_talk(_inside_tags(reply, excerpt), excerpt)
    else:
        blocks = _blocks(lines[opening:], excerpt, is_whole=is_whole)
        # A model may quote the old code first, or add an example of use.
        new_blocks = [block for block in blocks if block.strip() != excerpt.selected.strip()] or blocks
        text = new_blocks[0]
        if len(new_blocks) > 1:
            text = max(new_blocks, key=lambda block: _likeness(block, excerpt.selected))
            note = f"The model wrote {len(new_blocks)} blocks of code, and only one is used."
        text = _inside_tags(text, excerpt)
        if REFUSAL.match(text) and not _is_in_prose(excerpt):
            raise _declined(text)
    return text, note


def _wrapping_fence(lines: list[str], excerpt: Excerpt) -> int | None:
    """Return the number of the line that opens the reply's code block, unless that fence is content."""
    fences = [(number, fence) for number, fence in enumerate(map(_FENCE.fullmatch, lines)) if fence]
    if not fences:
        return None
    number, fence = fences[0]
    lead = [line.strip() for line in lines[:number] if line.strip()]
    selected = [line.strip() for line in excerpt.selected.strip().split("\n")]
    if lead and (len(fence["margin"]) > 3 or lead[0] in selected):
        return None
    if not _may_hold_fences(excerpt):
        return number
    # These fences are rare as content, so they wrap the text whatever comes before them.
    is_telling = fence["marker"].startswith("````") or fence["info"].strip().lower() in ("markdown", "md")
    if is_telling and not any(line.startswith(lines[number].strip()) for line in selected):
        return number
    if lead and not _INTRODUCTION.fullmatch(lead[0]):
        return None
    is_doubled = len(fences) > 2 and fences[1][0] == number + 1
    if is_doubled:
        return number
    if lines[number].strip() == selected[0] and not lead:
        return None
    names_prose = fence["info"].strip().lower() in _PROSE_FENCES
    return number if names_prose or excerpt.language not in _MARKDOWN else None


def _may_hold_fences(excerpt: Excerpt) -> bool:
    if any(map(_FENCE.fullmatch, excerpt.selected.split("\n"))):
        return True
    fences_above = [line for line in excerpt.lines_above if _FENCE.fullmatch(line)]
    return excerpt.language in _MARKDOWN and len(fences_above) % 2 == 0


def _blocks(lines: list[str], excerpt: Excerpt, *, is_whole: bool) -> list[str]:
    """Return the content of each code block. The first line opens one."""
    may_hold_fences = _may_hold_fences(excerpt)
    blocks = []
    start = 0
    while start < len(lines):
        opening = _FENCE.fullmatch(lines[start])
        start += 1
        if opening is None:
            continue
        closings = (number for number in range(start, len(lines)) if _closes(lines[number], opening))
        closing = next(closings, None)
        if closing is not None:
            if may_hold_fences or any(map(_FENCE.fullmatch, lines[start:closing])):
                closing = max(closings, default=closing)
            blocks.append("\n".join(lines[start:closing]))
            start = closing + 1
            continue
        rest = "\n".join(lines[start:]).rstrip()
        if is_whole and not rest.endswith(opening["marker"]):
            raise TenonError(CUT_OFF)
        return [*blocks, rest.removesuffix(opening["marker"])]
    return blocks


def _closes(line: str, opening: re.Match[str]) -> bool:
    fence = _FENCE.fullmatch(line.rstrip())
    if fence is None or fence["info"]:
        return False
    return fence["marker"].startswith(opening["marker"]) and len(fence["margin"]) <= len(opening["margin"])


def _likeness(block: str, selected: str) -> float:
    return SequenceMatcher(None, re.findall(r"\w+", block), re.findall(r"\w+", selected)).ratio()


def _inside_tags(text: str, excerpt: Excerpt) -> str:
    """Return what the request's own tags enclose, if the model has repeated them."""
    found = _SELECTION_TAGS.search(text)
    return found[1] if found and not excerpt.mentions("<selection>") else text


def _without_talk(reply: str, excerpt: Excerpt) -> str:
    """Return a reply that has no code block without the sentences before and after its code."""
    declines = REFUSAL.match(reply) or _DECLINES.match(reply)
    if declines and not _DECLINES.match(excerpt.selected):
        raise _declined(reply)
    lead_in = LEAD_IN.match(reply)
    text = reply[lead_in.end() :] if lead_in and not excerpt.mentions(lead_in[0].strip()) else reply
    text = text.removesuffix("\n")
    if _is_in_prose(excerpt):
        return text

    def is_talk(line: str) -> bool:
        return bool(SENTENCE.match(line)) and not excerpt.mentions(line.strip())

    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    if is_talk(first):
        lines = lines[lines.index(first) + 1 :]
        if not first.rstrip("* ").endswith((":", "：", "!")):
            raise _declined(reply)
    nesting = Nesting()
    scanned = 0
    for number, line in enumerate(lines):
        if not is_talk(line):
            continue
        nesting = scan("\n".join([*lines[scanned:number], ""]), excerpt.language, nesting)
        scanned = number
        if not nesting.quote:  # Inside a string, a sentence is a part of the code.
            lines = lines[:number]
            break
    text = "\n".join(lines)
    if reply.strip() and not text.strip():
        raise _declined(reply)
    inline = _INLINE_CODE.fullmatch(text)
    # In JavaScript, a single backtick also encloses a string.
    is_markup = inline and (
        len(inline[1]) > 1 or not re.search(r"""[`"']|\$\{""", excerpt.selected + inline[2])
    )
    return inline[2] if inline and is_markup else text


def _is_in_prose(excerpt: Excerpt) -> bool:
    """Tell whether sentences belong here: in a document, a comment or a string."""
    if excerpt.language in PROSE_LANGUAGES or SENTENCE.match(excerpt.selected.strip().partition("\n")[0]):
        return True
    return bool(excerpt.open_quote)


def _declined(reply: str) -> TenonError:
    return TenonError(f'The model answered "{one_line(reply.strip(), 300)}" Reword it, or ask in a task.')
