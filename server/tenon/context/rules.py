"""Standing instructions, from the files that other agents read too."""

import asyncio
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from tenon.config.places import config_dir
from tenon.core.errors import ToolError
from tenon.core.messages import Text
from tenon.task.records import Sent
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.line_ends import with_line_end
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.patterns import NamePattern

_FILES = ("AGENTS.md", "CLAUDE.md", ".clinerules", ".cursorrules", ".github/copilot-instructions.md")
_FOLDERS = (".clinerules", ".cursor/rules")
_SUFFIXES = (".md", ".mdc", ".txt")
_NOT_RULES = ("workflows", "hooks")  # Cline keeps these beside its rules
_MOST_FILES = 100
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^(\w+):(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_GLOB = re.compile(r"""(?:\{[^}]*\}|[^\s,"'\[\]])+""")
_KEY = "rules:"


class Rules:
    """Each text goes to the model once for a context, and again if it changes between turns."""

    def __init__(self, task: Task, bounds: Bounds) -> None:
        self._task = task
        self._bounds = bounds
        self._touched = 0  # how many of the paths that the task touched have been looked at
        self._waiting: dict[Path, tuple[list[NamePattern], str]] = {}  # for a file that their globs match

    async def news(self, budget: int, *, from_the_top: bool) -> Sent | None:
        found = dict[Path, str]()
        root, state = self._task.workspace.root, self._task.state
        if from_the_top:
            self._touched, self._waiting = 0, {}
            for path in await asyncio.to_thread(lambda: [config_dir() / "AGENTS.md", *_project_files(root)]):
                found[path] = self._unconditional(path, await self._read(path))
        touched = list(islice(reversed(state.touched), len(state.touched) - self._touched))
        self._touched = len(state.touched)
        names, nested = (
            await asyncio.to_thread(_surroundings, root, touched)
            if from_the_top
            else _surroundings(root, touched)
        )
        for path in nested:
            found[path] = await self._read(path)
        for path, (patterns, text) in list(self._waiting.items()):
            if any(pattern.matches(name) for pattern in patterns for name in names):
                found[path] = text
                del self._waiting[path]
        return self._message(found, budget // 2)

    def _message(self, found: dict[Path, str], room: int) -> Sent | None:
        parts, digests = list[str](), dict[str, str]()
        sent = {digest for key, digest in self._task.state.sections.items() if key.startswith(_KEY)}
        for path, text in found.items():
            digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
            if not text or digest in sent:
                continue
            sent.add(digest)
            name = (
                one_line(self._task.workspace.files.label(path))
                if self._bounds.contains(path)
                else "the user"
            )
            digests[_KEY + name] = digest
            if len(text) > room:
                self._task.warn_once(f"The rules are too long for this model: {name} was cut.")
                text = f"{text[: max(room, 0)]}\n[Cut here. Read the file for the rest.]"
            room -= len(text)
            parts.append(f"# From {name}\n{text}")
        if not parts:
            return None
        preface = "The user's standing instructions. A nested AGENTS.md holds for its own folder."
        return Sent((Text("\n\n".join([f"<rules>\n{preface}", *parts]) + "\n</rules>"),), sections=digests)

    async def _read(self, path: Path) -> str:
        files = self._task.workspace.files
        target = files.resolve(str(path))
        # A cloned project's link must not lead to the user's secrets.
        if path.parent != config_dir() and self._bounds.concern(target, writing=False):
            return ""
        try:
            return with_line_end((await files.read(target)).text or "").strip()
        except ToolError as error:
            self._task.warn_once(f"Skipped a rule file: {error}")
            return ""

    def _unconditional(self, path: Path, text: str) -> str:
        """What a rule says from the start. Cursor's and Cline's front matter can hold it back."""
        front = _FRONT_MATTER.match(text)
        if not front:
            return text
        fields, body = (
            {key: value.strip() for key, value in _FIELD.findall(front[1] or "")},
            text[front.end() :].strip(),
        )
        if fields.get("alwaysApply", "").lower() == "true":
            return body
        if globs := [
            one for one in _GLOB.findall(fields.get("globs") or fields.get("paths") or "") if one != "-"
        ]:
            self._waiting[path] = (list(_patterns(globs)), body)
            return ""
        if "alwaysApply" not in fields:
            return body
        return f"Read this file when it applies: {fields['description']}" if fields.get("description") else ""


def _surroundings(root: Path, touched: list[Path]) -> tuple[list[str], list[Path]]:
    """The names of those inside the root, and the nested AGENTS.md files on the way to them."""
    inside = [path.relative_to(root) for path in touched if path.is_relative_to(root)]
    folders = sorted({path.parts[:depth] for path in inside for depth in range(1, len(path.parts) + 1)})
    files = (root.joinpath(*parts, "AGENTS.md") for parts in folders)
    return [path.as_posix() for path in inside], list(filter(os.path.isfile, files))


def _patterns(globs: Iterable[str]) -> Iterator[NamePattern]:
    for glob in globs:
        try:
            yield NamePattern(glob, "")
        except ToolError:
            continue


def _project_files(root: Path) -> list[Path]:
    found = [root / name for name in _FILES if os.path.isfile(root / name)]
    for folder in (root / name for name in _FOLDERS):
        for place, below, names in os.walk(folder):
            below[:] = sorted(name for name in below if name not in _NOT_RULES)
            found += (Path(place, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
            if len(found) > _MOST_FILES:
                break
    return found[:_MOST_FILES]
