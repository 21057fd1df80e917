"""Finds and reads the files of rules, commands, skills and subagents. Call its functions in a thread."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal

from tenon.config.directories import codex_home, config_dir
from tenon.context.customizations.plugins import ClaudePlugin, enabled_plugins
from tenon.text.encoding import decode, is_binary
from tenon.text.front_matter import Fields, as_list, as_text, split_front_matter
from tenon.workspace.bounds import Bounds

Kind = Literal["rule", "command", "skill", "subagent"]

MOST_FILES = 2000  # in one location
MOST_BYTES = 1_000_000
NESTED_RULES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
SINGLE_RULE_FILES = (
    *NESTED_RULES,
    ".claude/CLAUDE.md",
    ".cursorrules",
    ".github/copilot-instructions.md",
    ".clinerules",  # This may be a folder too.
)
_DEEPEST = 6
_BESIDE_CLINES_RULES = ("workflows", "hooks", "skills")
_SKILLS = tuple(f".{agent}/skills" for agent in ("agents", "claude", "cline", "codex", "cursor", "gemini"))
_IN_PLUGINS = {"command": "commands", "skill": "skills", "subagent": "agents"}
_NO_ENDING = ""
# Where settings and data share a folder, running commands leave these beside the user's command files.
_JOURNAL_POINTER = re.compile(r"[0-9a-f]{16}(?:\.flock)?")


@dataclass(frozen=True)
class _Locations:
    """Where one kind lies: in files, or in folders to look through. Of two equal names, the first wins."""

    patterns: tuple[str, ...]  # for the names of the files in a folder
    own: str  # beside config.toml
    project: tuple[str, ...]
    home: tuple[str, ...]


_LOCATIONS: dict[Kind, _Locations] = {
    "rule": _Locations(
        ("*.md", "*.mdc", "*.markdown", "*.txt", _NO_ENDING),
        "AGENTS.md",
        (*SINGLE_RULE_FILES, ".claude/rules", ".cursor/rules", ".github/instructions"),
        (
            ".claude/CLAUDE.md",
            ".claude/rules",
            ".codex/AGENTS.md",
            ".codex/AGENTS.override.md",
            ".gemini/GEMINI.md",
            "Documents/Cline/Rules",
        ),
    ),
    "command": _Locations(
        ("*.md",),
        "commands",
        (
            ".tenon/commands",
            ".claude/commands",
            ".cursor/commands",
            ".github/prompts",
            ".clinerules/workflows",
        ),
        (".claude/commands", ".codex/prompts", ".cursor/commands", "Documents/Cline/Workflows"),
    ),
    "skill": _Locations(
        ("skill.md",), "skills", (".tenon/skills", *_SKILLS, ".github/skills"), (*_SKILLS, ".copilot/skills")
    ),
    "subagent": _Locations(("*.md",), "agents", (".tenon/agents", ".claude/agents"), (".claude/agents",)),
}


@dataclass(frozen=True)
class CustomizationFile:
    path: Path
    name: str  # its path within its location, without the ending
    base: Path | None  # the project's folder that it belongs to; None for the user's own
    fields: Fields = field(default_factory=dict)
    body: str = ""
    problem: str = ""  # why it is skipped
    plugin: ClaudePlugin | None = None  # the plugin that it comes with

    @property
    def is_skill(self) -> bool:
        return self.path.name.lower() == "skill.md"

    def text(self, key: str) -> str:
        return as_text(self.fields.get(key, ""))

    def items(self, key: str) -> list[str]:
        return as_list(self.fields.get(key, ""))

    def with_text(self, text: str) -> "CustomizationFile":
        try:
            fields, body = split_front_matter(text)
        except ValueError as error:
            return replace(self, problem=str(error))
        return replace(self, fields=fields, body=body)


def find(kind: Kind, bounds: Bounds) -> list[CustomizationFile]:
    """Return the files of a kind: the workspace's, those further up, the user's and then the plugins'."""
    found: dict[str, CustomizationFile] = {}
    for location, base, plugin in _locations(kind, bounds):
        paths = islice(_files(location, _LOCATIONS[kind].patterns), MOST_FILES + 1)
        for index, path in enumerate(paths):
            if is_overridden(path):
                continue
            file = CustomizationFile(path, _name(path, location), base, plugin=plugin)
            if index == MOST_FILES:
                file = replace(file, problem=f"it and the rest of its folder are over {MOST_FILES:,} files")
            else:
                file = read(file, bounds)
            # A link that is skipped must not stand in for another way to the same file.
            key = str(path) if file.problem else os.path.realpath(path)
            found.setdefault(key, file)
    return list(found.values())


def own_rule_file() -> CustomizationFile:
    """Return the user's rule file for all projects, unread. It may not exist."""
    return CustomizationFile(config_dir() / _LOCATIONS["rule"].own, "AGENTS", None)


def unread_files(bounds: Bounds) -> Iterator[Path]:
    """Yield the files among rules, commands and subagents whose endings are not read."""
    kinds: tuple[Kind, ...] = ("rule", "command", "subagent")
    for kind in kinds:
        for location, _, plugin in _locations(kind, bounds):
            if plugin or not location.is_dir():
                continue
            for path in islice(_files(location, ("[!.]*",)), MOST_FILES):
                is_read = _matches(path.name, _LOCATIONS[kind].patterns)
                if not is_read and not _JOURNAL_POINTER.fullmatch(path.name):
                    yield path


def _locations(kind: Kind, bounds: Bounds) -> Iterator[tuple[Path, Path | None, ClaudePlugin | None]]:
    """Yield each location, with the project's folder or the plugin that it belongs to."""
    locations = _LOCATIONS[kind]
    for folder in reversed(bounds.project):
        for name in locations.project:
            yield folder / name, folder, None
    yield config_dir() / locations.own, None, None
    for name in locations.home:
        yield _at_home(name), None, None
    if kind in _IN_PLUGINS:
        for plugin in enabled_plugins(bounds.project):
            for location in plugin.locations(_IN_PLUGINS[kind]):
                yield location, None, plugin


def _at_home(name: str) -> Path:
    if name.startswith(".codex/"):
        return codex_home() / name.removeprefix(".codex/")
    return Path.home() / name


def is_overridden(path: Path) -> bool:
    """Tell whether this is an AGENTS.md in whose place Codex reads AGENTS.override.md."""
    return path.name == "AGENTS.md" and path.with_name("AGENTS.override.md").is_file()


def read(file: CustomizationFile, bounds: Bounds) -> CustomizationFile:
    """Return the file with its text, or with the reason why it is skipped."""
    target = Path(os.path.realpath(file.path))
    # A cloned project's link must not lead to the user's secrets.
    if file.base and (bounds.is_secret(target) or bounds.is_secret(file.path)):
        return replace(file, problem="it is a secret file")
    if file.base and not bounds.in_project(target):
        return replace(file, problem="it is a link that leads out of the project")
    try:
        status = target.stat()
        if not target.is_file() or status.st_size > MOST_BYTES:
            return replace(file, problem=f"it is no plain file of at most {MOST_BYTES:,} bytes")
        loaded = _read_cached(file.path, file.name, file.base, status.st_mtime_ns, status.st_size)
        return replace(loaded, plugin=file.plugin)
    except OSError as error:
        return replace(file, problem=f"it cannot be read ({error.strerror})")


def label(path: Path, root: Path) -> str:
    """Return a short name for the path, which the file tools take."""
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return path.as_posix()


@lru_cache(maxsize=4 * MOST_FILES)
def _read_cached(path: Path, name: str, base: Path | None, time: int, size: int) -> CustomizationFile:
    """Read a file. `time` and `size` are only there to make the cache miss once it has changed."""
    file = CustomizationFile(path, name, base)
    data = path.read_bytes()
    if is_binary(data):
        return replace(file, problem="it is not text")
    text, _ = decode(data)
    return file.with_text(text)


def _files(location: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    if os.path.lexists(location) and not os.path.isdir(location):
        yield location
    skipped_folders = {".git", ".system", "node_modules"}  # Codex keeps its own bundled skills in .system.
    if location.name == ".clinerules":
        skipped_folders.update(_BESIDE_CLINES_RULES)
    visited = set()
    # People link these folders from their dotfiles.
    for folder, subfolders, names in os.walk(location, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in visited:
            subfolders.clear()
            continue
        visited.add(real_folder)
        matching = [name for name in sorted(names) if _matches(name, patterns)]
        is_skill = patterns == _LOCATIONS["skill"].patterns and matching
        depth = len(Path(folder).parts) - len(location.parts)
        if is_skill or depth >= _DEEPEST:
            subfolders.clear()
        else:
            subfolders[:] = sorted(set(subfolders) - skipped_folders)
        yield from (Path(folder, name) for name in matching)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    if _NO_ENDING in patterns and "." not in name:
        return True
    return any(fnmatch(name.lower(), pattern) for pattern in patterns)


def _name(path: Path, location: Path) -> str:
    if path.name.lower() == "skill.md":
        return path.parent.name
    inside = path.relative_to(location) if path != location else Path(path.name)
    return inside.with_suffix("").as_posix().removesuffix(".prompt")
