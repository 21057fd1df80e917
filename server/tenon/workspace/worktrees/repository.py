"""Gives a checkout a repository of its own, which begins as a copy of the user's.

A linked `git worktree` would share the stash, the branches and the settings, so a task could change the
user's. Here only the objects are shared, as hard links, which also outlive the user's `git gc`.
"""

import asyncio
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tenon.workspace.worktrees import folders
from tenon.workspace.worktrees.git import WorktreeError, git, git_names

Setting = tuple[str, str]

_OBJECT_FILE = re.compile(r"[0-9a-f]{38,}|[^.].*\.(pack|idx|rev|promisor)")
_SHARED_FILES = ("hooks", "shallow", "info/exclude", "info/attributes", "git-crypt")
_OWN_FILES = ("index", "info/sparse-checkout")
_PRIVATE_REFS = (b"refs/stash", b"refs/bisect/", b"refs/rewritten/", b"refs/worktree/")
# These say where and how the user's repository is stored. What an `include` brings is listed by itself.
_UNCOPIED_SETTINGS = (
    "core.worktree",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "include.",
    "includeif.",
)
# The user's global settings may choose these by the repository's path.
_PERSONAL_SETTINGS = ("user.", "author.", "committer.", "gpg.", "commit.", "core.excludesfile")
_IGNORE_SETTINGS = ("core.excludesfile", "core.ignorecase")
_OWN_SETTINGS = {
    "core.bare": "false",
    "core.fsmonitor": "false",
    "core.untrackedcache": "false",
    "core.longpaths": "true",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_LINK_ATTEMPTS = 5
_FIRST_REFS = "first-refs"
_REF_FORMAT = "--format=%(objectname) %(refname)"


async def copy_repository(source: Path, checkout: Path, borrowed: Path) -> bool:
    """Make `checkout/.git` like the repository at `source`. Return whether its objects have SHA-1 names.

    `borrowed` becomes a bare repository with the objects and the ignore rules, which no task may write.
    """
    places, branch, commit, refs, settings = await asyncio.gather(
        git(source, "rev-parse", "--git-dir", "--git-common-dir"),
        git(source, "symbolic-ref", "--quiet", "HEAD"),
        git(source, "rev-parse", "--quiet", "--verify", "HEAD"),
        git(source, "for-each-ref", _REF_FORMAT),
        _settings_to_copy(source),
    )
    own, shared = [(source / line).resolve() for line in os.fsdecode(places).splitlines()]
    dot_git = checkout / ".git"
    _make_repository(dot_git, b"ref: " + branch if branch else commit, [*settings, *_OWN_SETTINGS.items()])
    shared_refs = [line for line in refs.splitlines(True) if not line.split()[1].startswith(_PRIVATE_REFS)]
    (dot_git / "objects/info/alternates").write_bytes(os.fsencode((borrowed / "objects").as_posix()) + b"\n")
    ignore_settings = [(key, value) for key, value in settings if key in _IGNORE_SETTINGS]
    _make_repository(borrowed, b"ref: refs/heads/main\n", ignore_settings)
    (dot_git / "packed-refs").write_bytes(b"".join(shared_refs))
    (borrowed / _FIRST_REFS).write_bytes(b"".join(shared_refs))

    copies = [(shared / name, dot_git / name) for name in _SHARED_FILES]
    copies += [(own / name, dot_git / name) for name in _OWN_FILES]
    copies += [(path, dot_git / path.name) for path in own.glob("sharedindex.*")]
    copies.append((shared / "info/exclude", borrowed / "info/exclude"))
    for original, copy in copies:
        # The source may be another task's worktree, whose links must not fetch files from elsewhere.
        real = original.resolve()
        if real.exists() and (real.is_relative_to(shared) or real.is_relative_to(source.resolve())):
            await folders.copy(real, copy)
    # The objects come last, so that they hold all that the refs and the index name.
    await _link_objects(shared / "objects", borrowed / "objects")
    return ("extensions.objectformat", "sha256") not in settings


async def shelved_refs(checkout: Path, borrowed: Path) -> list[str]:
    """Return the stash and the branches that hold new commits which are not checked out."""
    question = ("for-each-ref", _REF_FORMAT, "--no-merged=HEAD", "refs/heads", "refs/stash")
    try:
        refs = await git(checkout, "--git-dir=.git", *question)
        known = set((borrowed / _FIRST_REFS).read_bytes().split())
    except (WorktreeError, OSError):
        return []  # The task has broken or deleted its repository.
    pairs = [line.split() for line in refs.splitlines()]
    return [os.fsdecode(name) for commit, name in pairs if commit not in known]


async def _settings_to_copy(source: Path) -> list[Setting]:
    fields = await git_names(source, "config", "--list", "--show-scope", "-z")
    settings = []
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        is_wanted = scope in ("local", "worktree") or key.startswith(_PERSONAL_SETTINGS)
        if is_wanted and key not in _OWN_SETTINGS and not key.startswith(_UNCOPIED_SETTINGS):
            settings.append((key, value if has_value else "true"))
    return settings


def _make_repository(folder: Path, head: bytes, settings: list[Setting]) -> None:
    for name in ("objects/info", "refs/heads", "hooks"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "HEAD").write_bytes(head)
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, has_subsection, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if has_subsection else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    (folder / "config").write_bytes(os.fsencode("".join(lines)))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


async def _link_objects(objects: Path, target: Path) -> None:
    for _ in range(_LINK_ATTEMPTS):
        try:
            return await folders.for_each(
                _object_files(objects, target, set()), lambda pair: folders.link_or_copy(*pair)
            )
        except FileNotFoundError:
            continue  # Git is repacking, and has moved the object to a new pack.
    raise WorktreeError(f"The objects in {objects} keep changing. Try again when `git gc` has ended.")


def _object_files(objects: Path, target: Path, seen: set[Path]) -> Iterator[tuple[str, str]]:
    """Yield each object file with its new path, also those that the repository itself only borrows."""
    objects = objects.resolve()
    if objects in seen or not objects.is_dir():
        return
    seen.add(objects)
    # The packs come last, since that is where a loose object goes.
    for folder in [*objects.glob("[0-9a-f][0-9a-f]"), *objects.glob("pack")]:
        new_folder = target / folder.name
        new_folder.mkdir(exist_ok=True)
        for entry in list(os.scandir(folder)):
            if _OBJECT_FILE.fullmatch(entry.name) and not entry.is_symlink():
                yield entry.path, f"{new_folder}/{entry.name}"
    alternates = objects / "info/alternates"
    if alternates.exists():
        for line in os.fsdecode(alternates.read_bytes()).splitlines():
            yield from _object_files(objects / line, target, seen)
