"""Differences between two texts, by line."""

from collections.abc import Hashable, Iterable, Sequence

from tenon.text.hunks import Hunk, hunks_between, shortest_hunks
from tenon.text.line_ends import line_end, split_lines, without_line_end
from tenon.text.lines import Lines, count_line_ends

_WIDEST_MARGIN = 20_000  # characters


def text_hunks(old: str, new: str, *, cr_is_text: bool = False) -> list[Hunk]:
    """Only the stretch that differs is split, with a margin that shows which of its lines are commonplace."""
    head, tail = shared_ends(old, new)
    margin = min(4 * (max(len(old), len(new)) - head - tail) + 200, _WIDEST_MARGIN)
    head, tail = max(head - margin, 0), max(tail - margin, 0)
    head = old.rfind("\n", 0, head) + 1
    tail = len(old) - (old.find("\n", len(old) - tail) + 1 or len(old))
    skipped = count_line_ends(old, 0, head, cr_is_text=cr_is_text)
    before, after = (Lines(text[head : len(text) - tail], cr_is_text=cr_is_text)[:] for text in (old, new))
    return [Hunk(one.start + skipped, one.end + skipped, one.lines) for one in hunks_between(before, after)]


def shared_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """How many items both have at the start and, of the rest, at the end."""
    from rapidfuzz.distance import Postfix, Prefix

    head = Prefix.similarity(old, new)
    return head, min(Postfix.similarity(old, new), min(len(old), len(new)) - head)


def apply_to_text(text: str, hunks: Iterable[Hunk]) -> str:
    """The hunks must be in order and must not overlap."""
    lines, pieces, at = Lines(text), list[str](), 0
    for hunk in hunks:
        pieces += [text[at : lines.offset(hunk.start)], *hunk.lines]
        at = lines.offset(hunk.end)
    return "".join([*pieces, text[at:]])


def apply_hunks(old: Sequence[str], hunks: Iterable[Hunk]) -> list[str]:
    """The hunks must be in order and must not overlap."""
    lines: list[str] = []
    at = 0
    for hunk in hunks:
        lines += old[at : hunk.start]
        lines += hunk.lines
        at = hunk.end
    return [*lines, *old[at:]]


def keep_line_ends(old: str, new: str) -> str:
    """`new`, where unchanged lines end as in `old` and the others as their neighbours there do."""
    if not old or ("\r" not in old and "\r" not in new):
        return new
    before, after = split_lines(old), split_lines(new)
    usual = line_end(old)
    hunks = []
    for hunk in shortest_hunks(
        [without_line_end(line) for line in before], [without_line_end(line) for line in after]
    ):
        near = before[min(hunk.start, len(before) - 1)]
        end = near[len(without_line_end(near)) :] or usual
        hunks.append(Hunk(hunk.start, hunk.end, tuple(line + end for line in hunk.lines)))
    if before[-1] == without_line_end(before[-1]):
        before[-1] += usual
    lines = apply_hunks(before, hunks)
    if after and after[-1] == without_line_end(after[-1]):
        lines[-1] = without_line_end(lines[-1])
    return "".join(lines)


def unified_diff(name: str, old: str | None, new: str | None, context: int = 3) -> str:
    """None stands for no file. Lines keep their ends, so that `git apply` takes the result."""
    if old == new:
        return ""
    before = Lines(old or "")
    groups: list[list[Hunk]] = []
    for hunk in text_hunks(old or "", new or ""):
        if groups and hunk.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])

    out = [
        f"--- {'/dev/null' if old is None else f'a/{name}'}\n",
        f"+++ {'/dev/null' if new is None else f'b/{name}'}\n",
    ]
    shift = 0
    for group in groups:
        first, last = max(group[0].start - context, 0), min(group[-1].end + context, len(before))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        out.append(f"@@ -{_span(first, last - first)} +{_span(first + shift, last - first + growth)} @@\n")
        at = first
        for hunk in group:
            out += _marked(" ", before[at : hunk.start])
            out += _marked("-", before[hunk.start : hunk.end])
            out += _marked("+", hunk.lines)
            at = hunk.end
        out += _marked(" ", before[at:last])
        shift += growth
    return "".join(out)


def tally(diff: str) -> str:
    """Such as "+3 -1", for the unified diff of one file."""
    marks = [line[:1] for line in diff.split("\n")[2:]]
    return f"+{marks.count('+')} -{marks.count('-')}"


def _span(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def _marked(mark: str, lines: Iterable[str]) -> list[str]:
    endings = {"\n": "", "\r": "\n"}
    return [mark + line + endings.get(line[-1], "\n\\ No newline at end of file\n") for line in lines]
