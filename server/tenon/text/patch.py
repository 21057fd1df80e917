"""Reads the patch format that GPT models are trained on. `patch_application.py` applies its chunks."""

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from tenon.core.errors import ToolError
from tenon.text.display import one_line
from tenon.text.line_ends import with_line_end

BEGIN = "*** Begin Patch"
END = "*** End Patch"
_END_OF_FILE = "*** End of File"

# The same language in Lark's notation, for a service that can hold a model to it.
GRAMMAR = r"""start: "*** Begin Patch\n" file+ "*** End Patch" "\n"?
file: "*** Add File: " LINE ("+" ROW)* | "*** Delete File: " LINE | "*** Update File: " LINE move? chunks?
move: "*** Move to: " LINE
chunks: ("@@\n" | "@@ " LINE | (" " | "-" | "+") ROW)+ "*** End of File\n"?
LINE: /[^\n]+\n/
ROW: /[^\n]*\n/"""

_HEADER = re.compile(r"\s*\*\*\* (Add File|Delete File|Update File|Move to):(.*)")
_HERE_DOCUMENT = re.compile(r"""(?:apply_?patch *)?<< *(['"]?)(\w+)\1""")


class Row(NamedTuple):
    sign: str  # a space for a kept line, "-" or "+"
    text: str


@dataclass
class Chunk:
    anchors: list[str] = field(default_factory=list)  # lines above the place, each below the one before
    rows: list[Row] = field(default_factory=list)
    ends_file: bool = False

    @property
    def old_lines(self) -> list[str]:
        return [row.text for row in self.rows if row.sign != "+"]

    @property
    def new_lines(self) -> list[str]:
        return [row.text for row in self.rows if row.sign != "-"]


@dataclass(frozen=True)
class AddFile:
    path: str
    content: str


@dataclass(frozen=True)
class DeleteFile:
    path: str


@dataclass(frozen=True)
class UpdateFile:
    path: str
    chunks: list[Chunk]
    new_path: str = ""


Section = AddFile | DeleteFile | UpdateFile


@dataclass(frozen=True)
class _Header:
    """A line that names a file, with the lines below it."""

    index: int
    keyword: str
    path: str
    body: list[str] = field(default_factory=list)


def parse_patch(patch: str) -> list[Section]:
    """Return the patch's sections in order, or raise `ToolError`."""
    lines = _lines_between_markers(patch)
    headers = _headers(lines)
    if not headers or any(line.strip() for line in lines[: headers[0].index]):
        raise _invalid(
            "it does not start with a file",
            "Start with `*** Update File: PATH`, `*** Add File: PATH` or `*** Delete File: PATH`.",
        )
    sections: list[Section] = []
    for header in headers:
        if not header.path:
            raise _invalid(f"`*** {header.keyword}:` names no file", "Put the path on that line.")
        if header.keyword == "Add File":
            sections.append(AddFile(header.path, _content(header)))
        elif header.keyword == "Update File":
            sections.append(UpdateFile(header.path, _chunks(header)))
        elif header.keyword == "Move to":
            sections.append(_moved(sections.pop() if sections else None, header))
        elif any(line.strip() for line in header.body):
            raise _invalid(f"lines follow the deletion of {header.path}", "Leave them out.")
        else:
            sections.append(DeleteFile(header.path))
    for section in sections:
        if isinstance(section, UpdateFile) and not (section.chunks or section.new_path):
            raise _invalid(f"it has no change for {section.path}", "Add a chunk, or leave the file out.")
    return sections


def patch_paths(patch: str) -> list[str]:
    """Return each path that the patch names, once. The patch may be invalid or unfinished."""
    headers = _headers(with_line_end(patch).split("\n"))
    return list(dict.fromkeys(header.path for header in headers if header.path))


def relative_to_folder(patch: str, folder: str) -> str:
    """Return the patch with this folder in front of its relative paths."""
    lines = with_line_end(patch).split("\n")
    for header in _headers(lines):
        if header.path:
            lines[header.index] = f"*** {header.keyword}: {os.path.join(folder, header.path)}"
    return "\n".join(lines)


def _lines_between_markers(patch: str) -> list[str]:
    lines = with_line_end(patch).strip().split("\n")
    wrapper = _HERE_DOCUMENT.fullmatch(lines[0].strip())
    if wrapper and lines[-1].strip() == wrapper[2]:
        lines = lines[1:-1]
    if not lines or lines[0].strip() != BEGIN:
        raise _invalid(f"its first line is not `{BEGIN}`", "Send the patch alone, with no fence around it.")
    if lines[-1].strip() != END:
        raise _invalid(f"its last line is not `{END}`", "Send the whole patch, with nothing after that line.")
    return lines[1:-1]


def _headers(lines: list[str]) -> list[_Header]:
    headers: list[_Header] = []
    is_in_chunks = False
    for index, line in enumerate(lines):
        found = _HEADER.match(line)
        # Among chunks, a line that starts with a space is the file's own, whatever it looks like.
        if found and not (is_in_chunks and line.startswith(" ")):
            headers.append(_Header(index, found[1], found[2].strip()))
            is_in_chunks = False
        elif headers:
            headers[-1].body.append(line)
            is_in_chunks = headers[-1].keyword in ("Update File", "Move to")
    return headers


def _moved(earlier: Section | None, header: _Header) -> UpdateFile:
    if not isinstance(earlier, UpdateFile) or earlier.new_path:
        raise _invalid("`*** Move to:` has no file to move", "Put it right below `*** Update File: PATH`.")
    return UpdateFile(earlier.path, earlier.chunks + _chunks(header), header.path)


def _content(header: _Header) -> str:
    lines = list(header.body)
    while lines and not lines[-1].strip():
        lines.pop()
    for line in lines:
        if line and not line.startswith("+"):
            raise _invalid(
                f"`{one_line(line)}` is no line of the new file {header.path}", "Start each line with `+`."
            )
    return "".join(f"{line[1:]}\n" for line in lines)


def _chunks(header: _Header) -> list[Chunk]:
    chunks: list[Chunk] = []
    for line in header.body:
        is_open = bool(chunks) and not chunks[-1].ends_file
        if line.rstrip() == "@@" or line.startswith("@@ "):
            if not is_open or chunks[-1].rows:
                chunks.append(Chunk())
            if line[3:].strip():
                chunks[-1].anchors.append(line[3:])
        elif line.rstrip() == _END_OF_FILE and is_open:
            chunks[-1].ends_file = True
        elif not line and not is_open:
            continue
        elif line[:1] in ("", " ", "-", "+"):
            if not is_open:
                chunks.append(Chunk())
            chunks[-1].rows.append(Row(line[:1] or " ", line[1:]))
        else:
            raise _invalid(
                f"`{one_line(line)}` is no line of a chunk for {header.path}",
                "Start each line with a space to keep it, `-` to remove it or `+` to add it.",
            )
    if not all(chunk.rows for chunk in chunks):
        raise _invalid(f"a chunk for {header.path} has no lines", "Leave out its `@@` line.")
    return chunks


def _invalid(problem: str, advice: str) -> ToolError:
    return ToolError(f"The patch was not applied: {problem}.", advice=advice)
