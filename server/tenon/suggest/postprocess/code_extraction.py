"""Takes the code out of fences, tags, thinking and talk."""

import re

from tenon.suggest.postprocess.cursor import CursorContext
from tenon.suggest.postprocess.syntax import (
    MARKUP_LANGUAGES,
    PROSE_LANGUAGES,
    SCRIPT_LANGUAGES,
    SHELL_LANGUAGES,
    scan,
)

_MARKER = re.compile(
    r"<\|?/?(?:user_)?(?:cursor|caret|fill)(?:[_ ]?(?:is_here|here|me|position))? ?[|/]?>"
    r"|\[CURSOR\]|\{\{FILL_HERE\}\}|[█▮‸]",
    re.IGNORECASE,
)
_SPECIAL = re.compile(
    r"<[|｜][\w▁]+[|｜]>(?:assistant\n)?|</s>|<(?:EOT|MID|PRE|SUF|eos|end_of_turn|file_sep|fim_\w+)>"
)
_THINKING = re.compile(r"\s*<(think|thinking|thought|reasoning)>(?:.*?</\1>\n*|.*)", re.DOTALL)
_TAG = re.compile(
    r"<(/?)((?:code_)?completion|suggestion|insert(?:ion)?|answer|response|middle|code|output|result)>",
    re.IGNORECASE,
)
_FENCE = re.compile(
    r"(?:^ {0,3}|(?<=[a-z][:.] ))(`{3,}|~{3,}(?=\w|\n[^\n]))([\w+#.-]*)[^\n`]*(?:\n|\Z)", re.M
)
_INLINE = re.compile(r"\s*(`+)(?!`)([^\n]*[^`\n])\1\s*")
REFUSAL = re.compile(
    r"\s*(?:(?:I['’]m |I am )?[Ss]orry, (?:but )?I\b|As an AI\b|I (?:can['’]?t|cannot|am unable to) "
    r"(?:help|assist|complete|provide)|\(?No (?:completion|suggestion)s?\b)"
)
LEAD_IN = re.compile(
    r"\s*(?:(?:Sure|Certainly|Of course|Okay)[,!.] *)?(?:Here(?: is|['’]s) "
    r"(?=[^\n:]*(?:completion|code|continuation|text|suggestion))[^\n:]*+:)\s*?(?:\n+| )"
)
SENTENCE = re.compile(
    r"[(*]*(?:(?:Sure|Certainly|Sorry|Okay|OK|Unfortunately)(?:[!.]$|[,!.] [A-Za-z']+ )"
    r"|(?:Explanation|Note|Completion|Answer|Output|Code)\**:\**(?:$| [A-Za-z]+ [a-z]+ )"
    r"|(?:I|[A-Z][a-z]+)(?:['’][a-z]+)?,?"
    r"(?! (?:as|if|in|is not|or|and|for|else|extends|implements|from|instanceof|then|do|end)\b)"
    r"(?: (?:[A-Za-z][a-z'’-]*|`[^`]+`),?){2,}(?:[.:!?)]|$| [^=<({])|[A-Z][a-z]+ [a-z]+[.!]$)"
    r"|[\u4e00-\u9fff].*[。：！]$"
)


def extract_code(cursor: CursorContext, reply: str, chat: bool) -> tuple[str, bool]:
    """Return the code in a reply, and whether the reply has marked its end."""
    text = reply.replace("\r\n", "\n")
    thinking = _THINKING.match(text)
    if thinking:
        text = text[thinking.end() :]
    elif chat and "</think>" in text and not cursor.mentions("think>"):
        text = text.partition("</think>")[2].lstrip("\n")
    text = _MARKER.sub(lambda marker: marker[0] if cursor.mentions(marker[0]) else "", text)
    text, stopped = _until_special_token(cursor, text)
    if not chat:
        return text, stopped
    text, tag_closed = _inside_tags(cursor, text)
    text, closed = _inside_fence(cursor, text) or _without_prose(cursor, text)
    return text, stopped or tag_closed or closed


def may_introduce_code(text: str) -> bool:
    """Return whether the text is one sentence that a fence could still follow."""
    line = text.strip()
    return "\n" not in line and line.endswith((":", "!")) and bool(SENTENCE.match(line))


def _until_special_token(cursor: CursorContext, text: str) -> tuple[str, bool]:
    start = 0
    for token in _SPECIAL.finditer(text):
        if cursor.mentions(token[0]) or (token[0] == "</s>" and "<s>" in cursor.before + text):
            continue
        if token.start() > start or not re.search("mid|start|begin", token[0], re.IGNORECASE):
            return text[start : token.start()], True
        start = token.end()
    return text[start:], False


def _inside_tags(cursor: CursorContext, text: str) -> tuple[str, bool]:
    tag = _TAG.search(text)
    markup = cursor.language in MARKUP_LANGUAGES | PROSE_LANGUAGES
    if not tag or cursor.mentions(f"<{tag[2]}>") or (markup and tag[2] in ("code", "output")):
        return text, False
    lead = text[: tag.start()]
    if tag[1]:
        return lead, True
    if lead.strip() and not (lead[-1].isspace() and (SENTENCE.match(lead) or _FENCE.match(lead))):
        return text, False
    code, closed, _ = text[tag.end() :].partition(f"</{tag[2]}>")
    # A newline after the tag is layout, unless a body is due.
    return code if cursor.line.endswith((":", "{")) else code.removeprefix("\n"), bool(closed)


def _inside_fence(cursor: CursorContext, text: str) -> tuple[str, bool] | None:
    fence = _FENCE.search(text)
    if not fence or (cursor.in_prose and text.strip() == fence[1]):
        return None
    lead = text[: fence.start()]
    code = text[fence.end() :]
    if cursor.language in PROSE_LANGUAGES:
        in_block = len(re.findall(r"^ *```", cursor.before, re.M)) % 2
        wraps = fence[2] in PROSE_LANGUAGES | {"md", "txt"} or bool(fence[2]) == bool(in_block)
        if not wraps or (lead.strip() and not LEAD_IN.match(lead)):
            return None
    elif lead.strip() and not SENTENCE.match(lead.lstrip()):
        if fence[1][0] == "~" or scan(lead, cursor.language, cursor.nesting).quote not in ("", "\n"):
            return None
        if not fence[2] and not lead.rstrip().endswith(":"):
            return lead, True
    end = re.search(rf"^ {{0,3}}{fence[1]}+[ \t]*$|(?<=\S){fence[1]}\s*\Z", code, re.M)
    return (code[: end.start()], True) if end else (code, False)


def _without_prose(cursor: CursorContext, text: str) -> tuple[str, bool]:
    if REFUSAL.match(text):
        return "", False
    lead_in = LEAD_IN.match(text)
    if lead_in:
        text = text[lead_in.end() :]
    if cursor.language in PROSE_LANGUAGES:
        return text, False
    if not cursor.in_prose and cursor.language not in ("html", "xml", "yaml"):
        while True:
            first, _, rest = text.lstrip("\n").partition("\n")
            if not SENTENCE.match(first) or cursor.mentions(first):
                break
            quoted = re.search(r"(?::| is| be| with) (`[^`]+`)\.?$", first)
            if quoted:
                return quoted[1][1:-1], False
            if not first.rstrip("* ").endswith((":", "：", "!")):
                return "", False
            text = rest.lstrip("\n")
    closed = False
    for line in re.finditer(r"\n([A-Z*(].*)", text):
        if SENTENCE.match(line[1]) and not cursor.mentions(line[1]):
            code = text[: line.start() + 1]
            leaves_margin = cursor.margin and code.endswith("\n\n") and "\n" not in code.strip()
            if leaves_margin or not scan(code, cursor.language, cursor.nesting).quote:
                text = code
                closed = True
                break
    inline = _INLINE.fullmatch(text)
    if inline and not (inline[1] == "`" and _backticks_belong(cursor, inline[2])):
        return inline[2], closed
    return text, closed


def _backticks_belong(cursor: CursorContext, inside: str) -> bool:
    """Return whether the backticks around a reply are part of the code, and not Markdown."""
    if cursor.nesting.quote in ("'", '"'):
        return False
    if cursor.nesting.quote:
        return bool(re.fullmatch(r"\w[\w.()]*(?<!\.)|[\w.]+`.*", inside))
    if cursor.language not in SCRIPT_LANGUAGES | SHELL_LANGUAGES | {"go"}:
        return False
    if cursor.language not in SCRIPT_LANGUAGES:
        return cursor.language != "go" or bool(re.match(r'\w+:"|[\^\\]', inside))
    takes_value = re.search(r"(?:[=(,:\[?+>{]|\breturn|^)\s*$", cursor.line[-40:])
    wording = re.fullmatch(r"[A-Z]?[a-z]+,?(?: [A-Za-z]+,?)+[.!?]?|[/<].*", inside)
    return bool(takes_value and (wording or "${" in inside.partition("`")[0]))
