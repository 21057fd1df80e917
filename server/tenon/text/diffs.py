"""Differences between two texts, by line."""

from collections.abc import Hashable, Iterable, Sequence

from tenon.text.hunks import Hunk, hunks_between, shortest_hunks
from tenon.text.line_ends import line_end, split_lines, without_line_end
from tenon.text.lines import Lines, count_line_ends

_WIDEST_MARGIN = 20_000  # characters


def text_hunks(old: str, new: str, *, cr_is_text: bool = False) -> list[Hunk]:
    """Return the hunks that turn `old` into `new`.

    Only the part that differs is split into lines, with a margin that shows which of them are commonplace.
    """
    head, tail = shared_ends(old, new)
    differing_length = max(len(old), len(new)) - head - tail
    margin = min(4 * differing_length + 200, _WIDEST_MARGIN)
    head = max(head - margin, 0)
    tail = max(tail - margin, 0)
    # The part that is compared must consist of whole lines.
    head = old.rfind("\n", 0, head) + 1
    tail_start = old.find("\n", len(old) - tail) + 1 or len(old)
    tail = len(old) - tail_start
    skipped = count_line_ends(old, 0, head, cr_is_text=cr_is_text)
    before = Lines(old[head : len(old) - tail], cr_is_text=cr_is_text)[:]
    after = Lines(new[head : len(new) - tail], cr_is_text=cr_is_text)[:]
    hunks = hunks_between(before, after)
    return [Hunk(hunk.start + skipped, hunk.end + skipped, hunk.lines) for hunk in hunks]


def shared_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """Return the lengths of the common prefix and of the common suffix, which never overlap."""
    from rapidfuzz.distance import Postfix, Prefix

    head = Prefix.similarity(old, new)
    longest_tail = min(len(old), len(new)) - head
    return head, min(Postfix.similarity(old, new), longest_tail)


def apply_to_text(text: str, hunks: Iterable[Hunk]) -> str:
    """Return the text with the hunks applied. They must be in order and must not overlap."""
    lines = Lines(text)
    pieces: list[str] = []
    position = 0
    for hunk in hunks:
        pieces += [text[position : lines.offset(hunk.start)], *hunk.lines]
        position = lines.offset(hunk.end)
    return "".join([*pieces, text[position:]])


def apply_hunks(old: Sequence[str], hunks: Iterable[Hunk]) -> list[str]:
    """Return the lines with the hunks applied. They must be in order and must not overlap."""
    lines: list[str] = []
    position = 0
    for hunk in hunks:
        lines += old[position : hunk.start]
        lines += hunk.lines
        position = hunk.end
    return [*lines, *old[position:]]


def keep_line_ends(old: str, new: str) -> str:
    """Return `new` with the line ends of `old`. A changed line ends as its neighbour in `old` does."""
    if not old or ("\r" not in old and "\r" not in new):
        return new
    before = split_lines(old)
    after = split_lines(new)
    usual = line_end(old)
    bare_before = [without_line_end(line) for line in before]
    bare_after = [without_line_end(line) for line in after]
    hunks = []
    for hunk in shortest_hunks(bare_before, bare_after):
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
    """Return a diff that `git apply` takes, since lines keep their ends. None stands for no file."""
    if old == new:
        return ""
    before = Lines(old or "")
    groups: list[list[Hunk]] = []
    for hunk in text_hunks(old or "", new or ""):
        if groups and hunk.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])

    old_label = "/dev/null" if old is None else f"a/{name}"
    new_label = "/dev/null" if new is None else f"b/{name}"
    out = [f"--- {old_label}\n", f"+++ {new_label}\n"]
    shift = 0
    for group in groups:
        first = max(group[0].start - context, 0)
        last = min(group[-1].end + context, len(before))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        out.append(f"@@ -{_span(first, last - first)} +{_span(first + shift, last - first + growth)} @@\n")
        position = first
        for hunk in group:
            out += _marked(" ", before[position : hunk.start])
            out += _marked("-", before[hunk.start : hunk.end])
            out += _marked("+", hunk.lines)
            position = hunk.end
        out += _marked(" ", before[position:last])
        shift += growth
    return "".join(out)


def tally(diff: str) -> str:
    """Count the added and removed lines in the unified diff of one file, as in "+3 -1"."""
    marks = [line[:1] for line in diff.split("\n")[2:]]
    return f"+{marks.count('+')} -{marks.count('-')}"


def _span(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def _marked(mark: str, lines: Iterable[str]) -> list[str]:
    endings = {"\n": "", "\r": "\n"}
    return [mark + line + endings.get(line[-1], "\n\\ No newline at end of file\n") for line in lines]
