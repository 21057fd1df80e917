"""Where each kind of file lies, and the one way to find and read them. It blocks."""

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

MOST_FILES = 2000  # in one place
MOST_BYTES = 1_000_000
NESTED_RULES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_DEEPEST = 6
_BESIDE_CLINES_RULES = ("workflows", "hooks", "skills")
_SKILLS = tuple(f".{agent}/skills" for agent in ("agents", "claude", "cline", "codex", "cursor", "gemini"))
_IN_PLUGINS = {"command": "commands", "skill": "skills", "subagent": "agents"}
_NO_ENDING = ""
# Where settings and data share a folder, running commands leave these beside the user's command files.
_JOURNAL_SIGN = re.compile(r"[0-9a-f]{16}(?:\.flock)?")


@dataclass(frozen=True)
class _Places:
    """Each is a file, or a folder to look through. Where two give the same name, the first wins."""

    names: tuple[str, ...]  # patterns for the files in a folder
    own: str  # beside config.toml
    project: tuple[str, ...]
    home: tuple[str, ...]


_PLACES: dict[Kind, _Places] = {
    "rule": _Places(
        ("*.md", "*.mdc", "*.markdown", "*.txt", _NO_ENDING),
        "AGENTS.md",
        (
            *NESTED_RULES,
            ".claude/CLAUDE.md",
            ".cursorrules",
            ".github/copilot-instructions.md",
            ".clinerules",
            ".claude/rules",
            ".cursor/rules",
            ".github/instructions",
        ),
        (
            ".claude/CLAUDE.md",
            ".claude/rules",
            ".codex/AGENTS.md",
            ".codex/AGENTS.override.md",
            ".gemini/GEMINI.md",
            "Documents/Cline/Rules",
        ),
    ),
    "command": _Places(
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
    "skill": _Places(
        ("skill.md",), "skills", (".tenon/skills", *_SKILLS, ".github/skills"), (*_SKILLS, ".copilot/skills")
    ),
    "subagent": _Places(("*.md",), "agents", (".tenon/agents", ".claude/agents"), (".claude/agents",)),
}


@dataclass(frozen=True)
class CustomizationFile:
    path: Path
    name: str  # its path within its place, without the ending
    base: Path | None  # the project's folder that it belongs to; None for the user's own
    fields: Fields = field(default_factory=dict)
    body: str = ""
    problem: str = ""  # why it is skipped
    plugin: ClaudePlugin | None = None  # that it comes with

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
    """Return the workspace's first, then those further up the repository, the user's and the plugins'."""
    found: dict[str, CustomizationFile] = {}
    for place, base, plugin in _places(kind, bounds):
        for number, path in enumerate(islice(_files(place, _PLACES[kind].names), MOST_FILES + 1)):
            file = CustomizationFile(path, _name(path, place), base, plugin=plugin)
            if number == MOST_FILES:
                file = replace(file, problem=f"it and the rest of its folder are over {MOST_FILES:,} files")
            if not is_overridden(path):
                file = file if file.problem else read(file, bounds)
                # A link that is skipped must not stand in for another way to the same file.
                found.setdefault(str(path) if file.problem else os.path.realpath(path), file)
    return list(found.values())


def unread_files(bounds: Bounds) -> Iterator[Path]:
    """Yield the files among rules, commands and subagents whose endings are not read."""
    kinds: tuple[Kind, ...] = ("rule", "command", "subagent")
    for kind in kinds:
        for place, _, plugin in _places(kind, bounds):
            files = islice(_files(place, ("[!.]*",)), MOST_FILES) if place.is_dir() and not plugin else ()
            unread = (path for path in files if not _has_ending(path.name, _PLACES[kind].names))
            yield from (path for path in unread if not _JOURNAL_SIGN.fullmatch(path.name))


def _places(kind: Kind, bounds: Bounds) -> Iterator[tuple[Path, Path | None, ClaudePlugin | None]]:
    """Yield each place, with the project's folder or the plugin that it belongs to."""
    places = _PLACES[kind]
    for folder in reversed(bounds.project):
        yield from ((folder / name, folder, None) for name in places.project)
    yield config_dir() / places.own, None, None
    yield from ((_at_home(name), None, None) for name in places.home)
    for plugin in enabled_plugins(bounds.project) if kind in _IN_PLUGINS else ():
        yield from ((place, None, plugin) for place in plugin.places(_IN_PLUGINS[kind]))


def _at_home(name: str) -> Path:
    if name.startswith(".codex/"):
        return codex_home() / name.removeprefix(".codex/")
    return Path.home() / name


def is_overridden(path: Path) -> bool:
    """Codex reads AGENTS.override.md in the place of AGENTS.md."""
    return path.name == "AGENTS.md" and path.with_name("AGENTS.override.md").is_file()


def read(file: CustomizationFile, bounds: Bounds) -> CustomizationFile:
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
        return replace(
            _read(file.path, file.name, file.base, status.st_mtime_ns, status.st_size), plugin=file.plugin
        )
    except OSError as error:
        return replace(file, problem=f"it cannot be read ({error.strerror})")


def label(path: Path, root: Path) -> str:
    """A name that the file tools take."""
    if not path.is_relative_to(root) and path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


@lru_cache(maxsize=4 * MOST_FILES)
def _read(path: Path, name: str, base: Path | None, time: int, size: int) -> CustomizationFile:
    file, data = CustomizationFile(path, name, base), path.read_bytes()
    return replace(file, problem="it is not text") if is_binary(data) else file.with_text(decode(data)[0])


def _files(place: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    if os.path.lexists(place) and not os.path.isdir(place):
        yield place
    visited = set()
    for folder, below, names in os.walk(place, followlinks=True):  # People link these from their dotfiles.
        found = [name for name in sorted(names) if _has_ending(name, patterns)]
        is_new = (real := os.path.realpath(folder)) not in visited
        visited.add(real)
        is_skill = patterns == _PLACES["skill"].names and found
        goes_on = is_new and not is_skill and len(Path(folder).parts) - len(place.parts) < _DEEPEST
        # Codex keeps its own bundled skills in .system.
        left_out = (".git", ".system", "node_modules", *_BESIDE_CLINES_RULES * (place.name == ".clinerules"))
        below[:] = sorted(name for name in below if goes_on and name not in left_out)
        yield from (Path(folder, name) for name in found if is_new)


def _has_ending(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name.lower(), pattern) if pattern else "." not in name for pattern in patterns)


def _name(path: Path, place: Path) -> str:
    if path.name.lower() == "skill.md":
        return path.parent.name
    inside = path.relative_to(place) if path != place else Path(path.name)
    return inside.with_suffix("").as_posix().removesuffix(".prompt")
