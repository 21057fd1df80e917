"""The paths that no standing approval covers."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePath

from pathspec import GitIgnoreSpec

from tenon.config.claude_rules import ClaudeRule, deny_rules
from tenon.config.directories import config_dir, data_dir, project_folders
from tenon.config.store import read_text
from tenon.config.trust import PROJECT_FILES, PROJECT_HOOK_FILES
from tenon.core.errors import UsageError
from tenon.text.line_ends import split_lines
from tenon.workspace.secret_names import is_secret_file, is_secret_place

IGNORE_FILES = (
    ".tenonignore",
    ".clineignore",
    ".aiderignore",
    ".cursorignore",
    ".geminiignore",
    ".aiexclude",
)


class Bounds:
    """Knows which paths are secret or protected. It reads the ignore files once: make a new one to reload."""

    def __init__(
        self, root: Path, other_folders: Sequence[Path] = (), *, project_root: Path | None = None
    ) -> None:
        """If `root` is a worktree, it is under the rules of `project_root`, and need not exist yet."""
        self.readable: Collection[Path] = ()  # folders elsewhere that may be read unasked, such as a skill's
        project_root = project_root or root
        self.is_worktree = root != project_root
        self._original = Bounds(project_root, other_folders) if self.is_worktree else None
        depth = len(project_folders(project_root))
        self.project = [root, *root.parents][:depth][::-1]  # from the repository's top down
        if self.is_worktree:
            other_folders = [folder for folder in other_folders if not folder.is_relative_to(project_root)]
        self.folders = (root, *other_folders)
        ruled_folders = (project_root, *other_folders)
        self._ignore_rules: dict[Path, list[GitIgnoreSpec]] = {}
        for workspace_folder in ruled_folders:
            for folder in project_folders(workspace_folder):
                self._ignore_rules[folder] = _ignore_rules(folder)
        self.deny_rules = [rule for folder in ruled_folders for rule in deny_rules(folder)]
        for folder, spec in _unreadable(self.deny_rules):
            self._ignore_rules.setdefault(folder, []).append(spec)
        self._own = [own for own in {config_dir(), data_dir()} if not project_root.is_relative_to(own)]
        self._root = root

    @property
    def original(self) -> "Bounds":
        """The bounds of the project's own folder."""
        return self._original or self

    def in_worktree(self, path: Path) -> Path:
        """Return the worktree's copy of a path in the user's repository, and any other path as it is."""
        return _moved(path, self.original.project[0], self.project[0])

    def in_original(self, path: Path) -> Path:
        """Return the path in the user's repository that this is a copy of, and any other path as it is."""
        return _moved(path, self.project[0], self.original.project[0])

    def is_in_worktree(self, path: Path) -> bool:
        return self.is_worktree and path.is_relative_to(self._root)

    def concern(self, path: Path, *, writing: bool) -> str:
        """Return why the user must agree to this path each time, or an empty string if they need not."""
        if self.is_secret(path):
            return "is a secret file"
        if not self.contains(path) and (writing or not self._is_readable(path)):
            return "is outside the workspace"
        if writing:
            # Compared as macOS and Windows would.
            parts = [part.lower().rstrip(". ") for part in self._relative(path).parts]
            if ".git" in parts:
                return "is git's own data"
            if ".tenon" in parts or "/".join(parts) in (*IGNORE_FILES, *PROJECT_FILES):
                return "holds Tenon's own settings"
            if "/".join(parts[-2:]) in PROJECT_HOOK_FILES or (".claude", "hooks") in pairwise(parts):
                return "holds hooks, which run unasked"
        return ""

    def contains(self, path: Path) -> bool:
        # Another folder of the workspace may lie around the user's own.
        if self._original and path.is_relative_to(self._original.folders[0]):
            return self.is_in_worktree(path)
        return any(_is_inside(path, folder) for folder in self.folders)

    def ignore_rules(self) -> list[tuple[Path, object]]:
        """Return the ignore rules in a form that shows, by comparison, whether they have changed."""
        return [(folder, rules) for folder, rule_sets in self._ignore_rules.items() for rules in rule_sets]

    def may_be_ignored(self, path: str) -> bool:
        """Tell whether an ignore file names this path itself. This is much quicker than `is_secret`."""
        top = os.path.join(self.project[0], "")
        if self._original and path.startswith(top):
            path = os.path.join(self._original.project[0], path.removeprefix(top))
        for folder, rule_sets in self._ignore_rules.items():
            prefix = os.path.join(folder, "")
            if rule_sets and path.startswith(prefix):
                name = path[len(prefix) :].lower()
                if any(rules.match_file(name) or rules.match_file(f"{name}/") for rules in rule_sets):
                    return True
        return False

    def in_project(self, path: Path) -> bool:
        """Tell whether the path is in the workspace, or in the repository that the workspace is a part of."""
        tops = (self.project[0], self.original.project[0])
        return self.contains(path) or any(map(path.is_relative_to, tops))

    def is_secret(self, path: Path) -> bool:
        """Tell whether an absolute path is secret. Pass a link's own name and its target in turn."""
        if is_secret_file(path.name) and not path.is_dir():
            return True
        if is_secret_place(self._relative(path)):
            return True
        path = self.in_original(path)  # The rules speak of that, and a worktree lies among Tenon's data.
        if any(_is_inside(path, own) for own in self._own) and not self._is_readable(path):
            return True
        for folder, rule_sets in self._ignore_rules.items():
            for rules in rule_sets:
                if _is_inside(path, folder) and _ignores(rules, path, folder):
                    return True
        return False

    def _is_readable(self, path: Path) -> bool:
        return any(folder in self.readable for folder in (path, *path.parents))

    def _relative(self, path: Path) -> Path:
        for folder in self.folders:
            if _is_inside(path, folder):
                return Path(*path.parts[len(folder.parts) :])
        return path


def _is_inside(path: Path, folder: Path) -> bool:
    """Do as `Path.is_relative_to`, which is too slow for each file of a list. The folder is absolute."""
    prefix = os.path.normcase(folder).rstrip(os.sep) + os.sep
    return (os.path.normcase(path) + os.sep).startswith(prefix)


def _moved(path: Path, source: Path, target: Path) -> Path:
    if source == target or not path.is_relative_to(source):
        return path
    return target / path.relative_to(source)


def _ignore_rules(folder: Path) -> list[GitIgnoreSpec]:
    rule_sets = []
    for path in (folder / name for name in IGNORE_FILES):
        try:
            if path.is_file():
                lines = (line.rstrip("\r\n").lower() for line in split_lines(read_text(path)))
                rule_sets.append(GitIgnoreSpec.from_lines(lines))
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot use {path}: {error}. Fix it, since it says what is secret.") from None
    return rule_sets


def _unreadable(rules: Sequence[ClaudeRule]) -> Iterator[tuple[Path, GitIgnoreSpec]]:
    """Yield Claude Code's `Read` rules as ignore rules, since a file that it may not read is secret."""
    lines = defaultdict[Path, list[str]](list)
    for rule in rules:
        if rule.tool == "Read":
            folder, line = rule.as_ignore_line()
            lines[folder].append(line.lower())
    try:
        yield from ((folder, GitIgnoreSpec.from_lines(own)) for folder, own in lines.items())
    except ValueError as error:
        raise UsageError(f"Cannot use a `Read` rule in {rules[0].source}: {error}. Fix it there.") from None


def _ignores(rules: GitIgnoreSpec, path: Path, folder: Path) -> bool:
    # As in git, nothing under an excluded folder can be included again.
    name = PurePath(str(path.relative_to(folder)).lower())
    names = [name.as_posix(), *(f"{parent.as_posix()}/" for parent in name.parents[:-1])]
    return any(map(rules.match_file, names)) or (rules.match_file(f"{name.as_posix()}/") and path.is_dir())
