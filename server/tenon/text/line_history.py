"""Follows each line through a file's versions, to tell a task's lines from everyone else's. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tenon.text.diffs import shared_ends, text_hunks
from tenon.text.hunks import Hunk
from tenon.text.line_ends import line_end, split_lines, with_line_end, without_line_end
from tenon.text.reformat_detection import is_reformatted

_CONTEXT = 2  # lines

# A formatter's lines count as the task's, since they only replace those.
Author = Literal["user", "task", "formatter"]


@dataclass(eq=False)
class _Line:
    added_by: Author
    removed_by: Author | None = None
    is_rewritten: bool = False  # The user has put other lines in its place.
    texts: dict[int, str] = field(default_factory=dict)  # by the number of each version that has the line

    @property
    def text(self) -> str:
        return self.texts[max(self.texts)]

    @property
    def is_displaced(self) -> bool:
        """Whether the task removed this line, which was not its own."""
        return self.added_by == "user" and self.removed_by == "task"

    @property
    def is_tasks_change(self) -> bool:
        return self.added_by != "user" or self.is_displaced


@dataclass(frozen=True)
class StandingHunk:
    """Neighbouring lines that a task added or removed, as they stand in the newest version."""

    start: int  # from 0
    end: int
    removed: tuple[str, ...]  # without line ends
    added: tuple[str, ...]
    typed: tuple[int, ...]  # from 0: the user's lines between `start` and `end`
    is_touched: bool
    is_rewritten: bool  # The user has replaced some of the task's lines.
    diff: str  # with the lines around it
    identity: tuple[object, ...]  # Typing does not change it, and neither does reverting another hunk.
    lines: frozenset[_Line]


class LineHistory:
    """Every line that any version of a file has had, in one order."""

    def __init__(self, versions: Sequence[str]) -> None:
        """Take the texts before and after each of the task's changes, and last the present text."""
        self._versions = versions
        self._lines: list[_Line] = []
        for number in range(len(versions)):
            self._add_version(number)
        self._present = [without_line_end(line) for line in split_lines(versions[-1])]

    def hunks(self) -> list[StandingHunk]:
        hunks = []
        position = 0  # in the present text
        first_position = 0  # in the first version
        for run in self._runs():
            hunk = self._hunk_of(run, position, first_position)
            if hunk:
                hunks.append(hunk)
            position += sum(line.removed_by is None for line in run)
            first_position += sum(0 in line.texts for line in run)
        return hunks

    def without(self, hunks: Sequence[StandingHunk], number: int) -> str:
        """Return the version with this number as it would be if the task had never made these hunks."""
        reverted = {line for hunk in hunks for line in hunk.lines}
        texts = []
        for line in self._lines:
            if line in reverted and not line.is_displaced:
                continue
            if number in line.texts:
                texts.append(line.texts[number])
            elif line in reverted and number > max(line.texts):
                texts.append(self._restored(line, number))
        # A line that was the file's last may have no end.
        end = line_end(self._versions[number])
        ended = [text + end if text == without_line_end(text) else text for text in texts[:-1]]
        return "".join(ended + texts[-1:])

    def _restored(self, line: _Line, number: int) -> str:
        """Return a removed line's text, with another line end if the file has been converted since."""
        then = self._versions[max(line.texts) + 1]
        now = self._versions[number]
        was_converted = "\n" in then and "\n" in now and line_end(then) != line_end(now)
        return with_line_end(line.text, line_end(now)) if was_converted else line.text

    # Following the lines

    def _add_version(self, number: int) -> None:
        old = self._versions[number - 1] if number else ""
        new = self._versions[number]
        is_tasks = number % 2 == 1
        # A line stays the task's when the user converts its end.
        changes = text_hunks(old, new) if is_tasks else text_hunks(_unified(old), _unified(new))
        indexes = [index for index, line in enumerate(self._lines) if line.removed_by is None]
        bounds = [-1, *indexes, len(self._lines)]
        for change in reversed(changes):
            gap = slice(bounds[change.start] + 1, bounds[change.end + 1])
            apply = _apply_tasks_change if is_tasks else _apply_users_change
            self._lines[gap] = apply(self._lines[gap], change)
        standing = [line for line in self._lines if line.removed_by is None]
        for line, text in zip(standing, split_lines(new), strict=True):
            line.texts[number] = text

    # Finding the hunks

    def _runs(self) -> Iterator[list[_Line]]:
        """Split the lines into runs of the task's changes, and single other lines.

        What was typed since the task's last change does not split a run.
        """
        newest = len(self._versions) - 1
        run: list[_Line] = []
        typed: list[_Line] = []
        for line in self._lines:
            if line.is_tasks_change:
                run += [*typed, line]
                typed = []
            elif run and min(line.texts) == newest:
                (run if _ends_in_rewrite(run) else typed).append(line)
            else:
                yield from filter(None, (run, typed, [line]))
                run = []
                typed = []
        yield from (run, typed)

    def _hunk_of(self, run: list[_Line], position: int, first_position: int) -> StandingHunk | None:
        changed = [line for line in run if line.is_tasks_change]
        if not changed:
            return None
        displaced = [line for line in changed if line.is_displaced]
        written = [line for line in changed if line.added_by == "task" and line.removed_by != "task"]
        identity = (first_position, _text_of(displaced), _text_of(written))

        # A later turn may have put back some of the lines that an earlier one removed.
        removed = [line.text for line in displaced]
        standing = [line for line in run if line.removed_by is None]
        head, tail = shared_ends(removed, [line.text for line in standing])
        removed = removed[head : len(removed) - tail]
        standing = standing[head : len(standing) - tail]
        added = [line.text for line in standing if line.is_tasks_change]
        if not (removed or added):
            return None

        start = position + head
        end = start + len(standing)
        typed = tuple(index for index, line in enumerate(standing, start) if not line.is_tasks_change)
        diff_lines = [
            *(f" {text}" for text in self._present[max(start - _CONTEXT, 0) : start]),
            *(f"-{without_line_end(text)}" for text in removed),
            *(("+" if line.is_tasks_change else " ") + without_line_end(line.text) for line in standing),
            *(f" {text}" for text in self._present[end : end + _CONTEXT]),
        ]
        return StandingHunk(
            start=start,
            end=end,
            removed=tuple(map(without_line_end, removed)),
            added=tuple(map(without_line_end, added)),
            typed=typed,
            is_touched=bool(typed) or any(line.removed_by == "user" for line in changed),
            is_rewritten=any(line.is_rewritten for line in changed),
            diff="\n".join(diff_lines),
            identity=identity,
            lines=frozenset(changed),
        )


def _apply_tasks_change(gap: list[_Line], change: Hunk) -> list[_Line]:
    """Return what the change makes of `gap`, which is all that lies between the unchanged lines around it."""
    for line in gap:
        line.removed_by = line.removed_by or "task"
    return gap + [_Line("task") for _ in change.lines]


def _apply_users_change(gap: list[_Line], change: Hunk) -> list[_Line]:
    replaced = [line for line in gap if line.removed_by is None]
    displaced = [line for line in gap if line.is_displaced]
    new_text = "".join(change.lines)
    if displaced and _text_of(displaced) == new_text:  # The user has reverted it by hand.
        for line in replaced:
            line.removed_by = "user"
        for line in displaced:
            line.removed_by = None
        return gap

    replaces_tasks_lines = new_text and replaced and all(line.is_tasks_change for line in replaced)
    is_formatting = replaces_tasks_lines and is_reformatted(_text_of(replaced), new_text)
    author: Author = "formatter" if is_formatting else "user"
    for line in replaced:
        line.removed_by = author
        line.is_rewritten = bool(new_text) and not is_formatting
    # A line that is typed above a hunk must stay above the lines that a revert brings back.
    index = gap.index(replaced[-1]) + 1 if replaced else 0
    return gap[:index] + [_Line(author) for _ in change.lines] + gap[index:]


def _ends_in_rewrite(run: list[_Line]) -> bool:
    return next(line for line in reversed(run) if line.is_tasks_change).is_rewritten


def _text_of(lines: list[_Line]) -> str:
    return "".join(f"{without_line_end(line.text)}\n" for line in lines)


def _unified(text: str) -> str:
    """Return the text with LF at the end of every line, the last one too."""
    text = with_line_end(text)
    return text if not text or text.endswith("\n") else f"{text}\n"
