"""Searching with ripgrep, with unsaved text in place of what the disk holds."""

import asyncio
import codecs
import contextlib
import os
import re
import sys
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby, islice
from pathlib import Path
from typing import TypeVar

from tenon.core.editor import Buffer
from tenon.text.display import printable
from tenon.text.encoding import decode, is_binary
from tenon.text.line_ends import with_line_end
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files
from tenon.workspace.search.git_queries import ignored, tracked_but_ignored
from tenon.workspace.search.listing import shown_name
from tenon.workspace.search.patterns import NamePattern
from tenon.workspace.search.ripgrep import scan, walk_options

T = TypeVar("T")

MOST_COUNTED = 5000  # files
MOST_DECODED = 500  # files

_FORMAT = ("--with-filename", "--line-number", "--column", "--no-context-separator", "--crlf")
_MOST_DECODED_BYTES = 32 * 2**20
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]|\\[pPu]|\\x\{")
# A dot matches no byte that is invalid in UTF-8.
_NOT_UTF8 = ("--files-with-matches", "--invert-match", "--regexp=^.*$")
_PLACE = re.compile(rb"(\d+)(?::(\d+):|-)")
_WIDTH = 300
_BEYOND_A_CUT = 2000  # characters, which the longest tokens have
_NAMES_AT_ONCE = 200  # Windows limits the length of a command line.


@dataclass(frozen=True)
class SearchResultRow:
    number: int
    text: str
    is_match: bool
    before: str = ""  # the nearest of what was cut from a long line
    after: str = ""
    heading: str = ""  # where the matches from this row on are, such as "in Range.clamp"

    def shown(self, redactor: Redactor) -> str:
        """Return "12:a match" or "13-a line beside it"."""
        text = self.text
        if self.before or self.after:
            # A cut may go through a secret.
            _, text, _ = redactor.hide_parts(self.before, text, self.after)
        opening = "…" if self.before else ""
        closing = "…" if self.after else ""
        heading = f"[{printable(self.heading)}]\n" if self.heading else ""
        return f"{heading}{self.number}{':' if self.is_match else '-'}{opening}{printable(text)}{closing}"


@dataclass(frozen=True)
class RipgrepLine:
    name: str
    number: int
    column: int  # of the first match, in bytes from 1; 0 for a line beside a match
    data: bytes


@dataclass(frozen=True)
class SearchResults:
    rows: dict[str, list[SearchResultRow]]  # by the file's name under the searched folder
    cut: bool


async def search(
    files: Files,
    bounds: Bounds,
    path: Path,
    regex: str,
    pattern: NamePattern | None,
    context: int,
    budget: int,
    *,
    multiline: bool = False,
    decoded: dict[str, str] | None = None,
) -> SearchResults:
    """Return the matching lines by file, in order. The search stops soon after the budget is full.

    `decoded` holds texts to search in place of their files' bytes.
    """
    options = [*_FORMAT, f"--context={context}", *_matching(regex, multiline)]
    if not path.is_dir():
        buffer = files.editor.buffer(path)
        if buffer and buffer.unsaved:
            decoded = {path.name: buffer.text}
        if decoded:
            return await _in_texts(options, files.root, decoded, context, budget)
        return await scan(
            [*options, "--text", f"./{path.name}"], path.parent, partial(_collect, bool, budget)
        )

    texts = (decoded or {}) | await _unsaved_texts(path, files, bounds, pattern)
    on_disk = partial(_is_wanted, path, texts, pattern, bounds)
    walk = [*options, *_walk(path, pattern)]
    collect = partial(_collect, on_disk, budget)
    found, batches = await _walk_and_list(scan(walk, path, collect), path)
    if found.cut:
        # Stopped early, a parallel search finds other files each time. A sorted one is slower but stable.
        found = await scan(["--sort=path", *walk], path, collect)
    parts = [found, await _in_texts(options, path, texts, context, budget)]
    for names in batches:
        parts.append(await scan(["--sort=path", *options, *names], path, collect))
        if parts[-1].cut:
            break
    rows = [pair for part in parts for pair in part.rows.items()]
    rows.sort(key=lambda pair: pair[0].split("/"))
    return SearchResults(dict(rows), any(part.cut for part in parts))


async def count_matches(
    files: Files,
    bounds: Bounds,
    folder: Path,
    regex: str,
    pattern: NamePattern | None,
    *,
    multiline: bool,
    decoded: dict[str, str] | None = None,
) -> tuple[dict[str, int], bool]:
    """Return the number of matching lines by file, and whether there are still more files."""
    texts = (decoded or {}) | await _unsaved_texts(folder, files, bounds, pattern)
    matching = _matching(regex, multiline)

    def read_counts(records: Iterator[bytes]) -> Iterator[tuple[str, int]]:
        for record in records:
            name, _, number = os.fsdecode(record).removeprefix("./").rpartition("\0")
            if name and _is_wanted(folder, texts, pattern, bounds, name):
                yield name, int(number)

    def collect(records: Iterator[bytes]) -> dict[str, int]:
        return dict(islice(read_counts(records), MOST_COUNTED))

    options = ["--count", "--with-filename", "--crlf", *matching]
    counts, batches = await _walk_and_list(scan([*options, *_walk(folder, pattern)], folder, collect), folder)
    for names in batches:
        counts |= await scan([*options, *names], folder, collect)
    more = len(counts) >= MOST_COUNTED
    typed = await _in_texts([*_FORMAT, *matching], folder, texts, 0, sys.maxsize)
    return counts | {name: len(rows) for name, rows in typed.rows.items()}, more


async def in_other_encodings(
    bounds: Bounds, path: Path, regex: str, pattern: NamePattern | None
) -> tuple[dict[str, str], int]:
    """Return the texts that ripgrep cannot match this regex in, by name, and how many more were left out.

    Those are the files that are neither UTF-8 nor UTF-16, if the regex reaches beyond ASCII.
    """
    if not _BEYOND_ASCII.search(regex):
        return {}, 0
    folder = path if path.is_dir() else path.parent

    def collect(records: Iterator[bytes]) -> list[str]:
        names = (name.removeprefix("./") for name in os.fsdecode(b"\n".join(records)).split("\0") if name)
        return [name for name in names if folder != path or _is_wanted(folder, (), pattern, bounds, name)]

    if folder == path:
        walk = scan([*_NOT_UTF8, *_walk(folder, pattern)], folder, collect)
        names, batches = await _walk_and_list(walk, folder)
    else:
        names = []
        batches = [[f"./{path.name}"]]
    for batch in batches:
        names += await scan([*_NOT_UTF8, *batch], folder, collect)
    return await asyncio.to_thread(_decode_files, folder, sorted(names))


def _decode_files(folder: Path, names: list[str]) -> tuple[dict[str, str], int]:
    texts: dict[str, str] = {}
    left_out = 0
    room = _MOST_DECODED_BYTES
    for name in names:
        with contextlib.suppress(OSError):
            if len(texts) == MOST_DECODED or (folder / name).stat().st_size > room:
                left_out += 1
                continue
            data = (folder / name).read_bytes()
            if not is_binary(data):
                room -= len(data)
                texts[name] = decode(data)[0]
    return texts, left_out


async def _unsaved_texts(
    folder: Path, files: Files, bounds: Bounds, pattern: NamePattern | None
) -> dict[str, str]:
    unsaved = await unsaved_under(folder, files, bounds)
    return {name: buffer.text for name, buffer in unsaved.items() if not pattern or pattern.matches(name)}


async def _walk_and_list(walk: Awaitable[T], folder: Path) -> tuple[T, list[list[str]]]:
    """Return the walk's result, and batches of the tracked files that it skipped as ignored."""
    found, skipped = await asyncio.gather(walk, tracked_but_ignored(folder))

    def is_plain_file(name: str) -> bool:
        # ripgrep follows a link that is named to it, and that may lead to a secret.
        return os.path.isfile(folder / name) and os.path.realpath(folder / name) == str(folder / name)

    names = await asyncio.to_thread(lambda: [f"./{name}" for name in skipped if is_plain_file(name)])
    return found, [names[start : start + _NAMES_AT_ONCE] for start in range(0, len(names), _NAMES_AT_ONCE)]


def _matching(regex: str, multiline: bool) -> list[str]:
    options = [f"--regexp={regex}"]
    if multiline:
        options += ["--multiline", "--multiline-dotall"]
    return options


def _walk(folder: Path, pattern: NamePattern | None) -> list[str]:
    return [*walk_options(folder), *(pattern.ripgrep_options() if pattern else ()), "./"]


def _is_wanted(
    folder: Path, in_memory: Collection[str], pattern: NamePattern | None, bounds: Bounds, name: str
) -> bool:
    return (
        name not in in_memory
        and (not pattern or pattern.matches(name))
        and not bounds.is_secret(folder / name)
    )


async def unsaved_under(folder: Path, files: Files, bounds: Bounds) -> dict[str, Buffer]:
    """Return the unsaved buffers that a walk of the folder would cover, were they saved."""
    buffers = {}
    for buffer in files.unsaved():
        if folder not in buffer.path.parents:
            continue
        relative = buffer.path.relative_to(folder)
        if ".git" not in relative.parts and not bounds.is_secret(buffer.path):
            buffers[relative.as_posix()] = buffer
    hidden = await ignored(folder, list(buffers))
    if hidden:
        hidden.difference_update(await tracked_but_ignored(folder))
    return {name: buffer for name, buffer in buffers.items() if name not in hidden}


def render(matches: SearchResults, prefix: str, room: int, redactor: Redactor) -> tuple[str, int, bool]:
    """Return each file's name above its lines, how many matches that shows, and whether there are more."""
    lines: list[str] = []
    shown = 0
    for name, rows in matches.rows.items():
        heading = f"\n{shown_name(prefix + name)}\n"
        for row in rows:
            line = heading + row.shown(redactor)
            heading = ""
            room -= len(line) + 1
            if room < 0:
                return "\n".join(lines).lstrip("\n"), shown, True
            lines.append(line)
            if row.is_match:
                shown += 1
    return "\n".join(lines).lstrip("\n"), shown, matches.cut


async def _in_texts(
    options: list[str], cwd: Path, by_name: dict[str, str], context: int, budget: int
) -> SearchResults:
    """Search the texts with one ripgrep, which reads them end to end."""
    names = sorted((name for name in by_name if by_name[name]), key=lambda name: name.split("/"))
    if not names:
        return SearchResults({}, cut=False)

    def join() -> tuple[bytes, list[int]]:
        texts = [with_line_end(by_name[name]).encode(errors="replace") for name in names]
        texts = [text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n") for text in texts]
        counts = (text.count(b"\n") + 1 for text in texts)
        return b"\n".join([*texts, b""]), list(accumulate(counts, initial=0))

    data, lines_before = await asyncio.to_thread(join)

    def in_its_file(line: RipgrepLine) -> RipgrepLine:
        index = bisect_left(lines_before, line.number) - 1
        return replace(line, name=names[index], number=line.number - lines_before[index])

    def collect(records: Iterator[bytes]) -> SearchResults:
        return _fill(bool, budget, _beside_matches(map(in_its_file, _lines(records)), context))

    return await scan([*options, "--text", "-"], cwd, collect, stdin=data)


def _beside_matches(lines: Iterable[RipgrepLine], context: int) -> Iterator[RipgrepLine]:
    """Leave out the context lines that stand only beside a match in another file."""
    for _, lines_of_file in groupby(lines, key=lambda line: line.name):
        waiting: list[RipgrepLine] = []
        reach = 0
        for line in lines_of_file:
            if line.column:
                yield from (above for above in waiting if above.number >= line.number - context)
                waiting = []
                reach = line.number + context
            if line.number <= reach:
                yield line
            else:
                waiting.append(line)


def _collect(wanted: Callable[[str], bool], room: int, records: Iterator[bytes]) -> SearchResults:
    return _fill(wanted, room, _lines(records))


def _fill(wanted: Callable[[str], bool], room: int, every_line: Iterable[RipgrepLine]) -> SearchResults:
    found: dict[str, list[SearchResultRow]] = {}
    for name, lines in groupby(every_line, key=lambda line: line.name):
        if not wanted(name):
            continue
        room -= len(name)
        pending: list[RipgrepLine] = []
        for line in lines:
            pending.append(line)
            # The fewest characters that the row can have, so that the budget is surely full.
            room -= min(len(line.data) // (1 if line.data.isascii() else 4), _WIDTH) + 3
            if room < 0:
                return SearchResults(found | {name: list(_rows(pending))}, cut=True)
        found[name] = list(_rows(pending))
    return SearchResults(found, cut=False)


def _lines(records: Iterable[bytes]) -> Iterator[RipgrepLine]:
    begun = b""  # of a name that holds a newline, or else a remark on a binary file
    for record in records:
        whole = record if record.startswith(b"./") else begun + record
        name, nul, rest = whole.partition(b"\0")
        begun = b"" if nul else name + b"\n"
        place = _PLACE.match(rest)
        if place:
            data = rest[place.end() :].removesuffix(b"\r")
            yield RipgrepLine(os.fsdecode(name).removeprefix("./"), int(place[1]), int(place[2] or 0), data)


def _rows(lines: list[RipgrepLine]) -> Iterator[SearchResultRow]:
    text, codec = decode(b"\n".join(line.data for line in lines))
    for line, whole in zip(lines, text.split("\n"), strict=False):
        start = 0
        if len(whole) > _WIDTH:
            before = len(line.data[: max(line.column - 1, 0)].decode(codec.name, "ignore"))
            start = max(min(before - _WIDTH // 3, len(whole) - _WIDTH), 0)
        end = start + _WIDTH
        cut_off = (whole[max(start - _BEYOND_A_CUT, 0) : start], whole[end : end + _BEYOND_A_CUT])
        yield SearchResultRow(line.number, whole[start:end], bool(line.column), *cut_off)
