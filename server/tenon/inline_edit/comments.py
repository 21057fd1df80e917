"""Comments that give an instruction, such as `# tenon: make this async`."""

import re
from collections.abc import Sequence

from tenon.suggest.postprocess.syntax import CLOSER, indent_width

_INSTRUCTION = re.compile(
    r"(?P<opener>\{?/\*++|<!--|\(\*|#++|//++|--++|;++|%++|\*|\")\s*+tenon[:：]\s*+(?P<text>\S.*?)"
    r"\s*+(?P<closer>\*/\}?|-->|\*\))?\s*+$",
    re.IGNORECASE,
)
_LONGEST_LINE = 2000


def instruction_in(line: str) -> str:
    found = _INSTRUCTION.search(line[:_LONGEST_LINE])
    return found["text"] if found else ""


def count_instructed(lines: Sequence[str]) -> int:
    """Count the lines that the comment on the first line is about, with its own.

    A comment after code means that statement. On a line of its own, it means the paragraph below.
    """
    found = _INSTRUCTION.search(lines[0][:_LONGEST_LINE])
    is_after_code = bool(found and lines[0][: found.start()].strip())
    depth = indent_width(lines[0])
    count = 1
    for number, line in enumerate(lines[1:], 1):
        if not line.strip():
            continue
        continues = indent_width(line) > depth or bool(CLOSER.match(line))
        is_in_paragraph = number == count and not is_after_code and not instruction_in(line)
        if indent_width(line) < depth or not (continues or is_in_paragraph):
            break
        count = number + 1
    return count


def without_instruction(text: str, instruction: str) -> str:
    """Remove the comment that gave this instruction, which a model often keeps."""
    kept = []
    for line in text.split("\n"):
        found = _INSTRUCTION.search(line) if len(line) <= _LONGEST_LINE else None
        if not found or found["text"] != instruction or not _is_whole_comment(found):
            kept.append(line)
        elif line[: found.start()].strip():
            kept.append(line[: found.start()].rstrip())
    return "\n".join(kept)


def _is_whole_comment(found: re.Match[str]) -> bool:
    """Tell whether the match can go without leaving a string or a longer comment broken."""
    needs_closer = found["opener"].lstrip("{").startswith(("/*", "<!--", "(*"))
    is_in_string = found.string[: found.end("opener")].lstrip().count('"', 1) % 2 == 1
    return needs_closer == bool(found["closer"]) and not is_in_string
