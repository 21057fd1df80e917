"""Works out what a commit of a task's lines would hold, and what it would leave out."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from tenon.agent.commit.recording import CommitPlan
from tenon.agent.commit.repository import Entry, Repository
from tenon.agent.commit.task_lines import TaskLines
from tenon.agent.worktrees.unmerged import changes_in_project, unmerged_work
from tenon.task.lost_edits import describe_losses
from tenon.task.task import Task
from tenon.task.undo.steps import WHOLE_FILE, UndoStep
from tenon.text.display import shorten
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent, names_in
from tenon.workspace.checkpoints.store import CheckpointStore
from tenon.workspace.search.git_queries import ignored
from tenon.workspace.workspace import Workspace

_ELSEWHERE = "Left out, since they belong to no repository or another one, such as a submodule: {}."
_IGNORED = "Left out, since git ignores them: {}."
_UNSAVED = "Left out, since they are not saved: the task's edits to {}. Save, and commit again."
_DOUBTFUL = (
    "Left out, since they changed while a command ran and may be someone else's work: {}. "
    "`tenon commit --doubtful` (`/commit --doubtful` in a chat) takes them too."
)
_MIXED = "Left out, since the task's lines cannot be separated from yours: {}. Commit those with git."


async def plan_commit(task: Task, *, doubtful: bool) -> CommitPlan:
    """With `doubtful`, the plan also has the changes that may be someone else's."""
    workspace = task.workspace.original
    repository = await Repository.around(workspace.root)
    await repository.require_no_unfinished_work()
    parent = await repository.head()
    committed = await repository.committed(parent)
    staged = await repository.staged(parent)

    changes = changes_in_project(task)
    git_names = _names_for_git(repository, workspace.root, names_in(changes))
    untracked = [name for name in git_names.values() if name not in committed and name not in staged]
    ignored_names = await ignored(repository.top, untracked)

    def reason_to_leave_out(change: FileChange) -> str:
        names = names_in([change])
        if any(name not in git_names for name in names):
            return _ELSEWHERE
        if any(git_names[name] in ignored_names for name in names):
            return _IGNORED
        if change.unsaved and change.disk_time == disk.time_of(workspace.root / change.path):
            return _UNSAVED
        return _DOUBTFUL if change.doubtful and not doubtful else ""

    by_reason: dict[str, list[FileChange]] = {}
    for change in changes:
        by_reason.setdefault(reason_to_leave_out(change), []).append(change)
    chosen = by_reason.pop("", [])
    left_out = [reason.format(_listed(names_in(some))) for reason, some in by_reason.items()]

    lines = await _task_lines(workspace, task.workspace.store, chosen)
    git_names = {name: git_names[name] for name in names_in(chosen)}
    new_entries, mixed = await _add_lines(repository, lines, git_names, committed)
    entries = {name: entry for name, entry in new_entries.items() if entry != committed.get(name)}
    restaged: dict[str, Entry | None] = {}
    if entries.keys() & staged.keys():
        restaged, _ = await _add_lines(repository, lines, git_names, {**committed, **staged})
    if mixed:
        left_out.append(_MIXED.format(_listed(mixed)))
    if await unmerged_work(task):
        left_out.append(f"Left out: the work that is not merged yet. Run `tenon merge {task.id}` first.")
    left_out.append(describe_losses(task))
    return CommitPlan(repository, parent, entries, restaged, tuple(filter(None, left_out)))


def _names_for_git(repository: Repository, root: Path, names: Iterable[str]) -> dict[str, str]:
    """Return each file's name from the repository's top. Those that do not belong to it get none."""
    git_names = {}
    for name in names:
        path = root / name
        if not path.is_relative_to(repository.top):
            continue
        inner = path.relative_to(repository.top)
        is_nested = any(os.path.lexists(repository.top / folder / ".git") for folder in inner.parents[:-1])
        if not is_nested and ".git" not in inner.parts:
            git_names[name] = inner.as_posix()
    return git_names


async def _task_lines(workspace: Workspace, store: CheckpointStore, changes: list[FileChange]) -> TaskLines:
    steps = []
    async for (change,) in store.reading_ahead([[change] for change in changes]):
        steps.append(UndoStep(change, await store.get(change.before), await store.get(change.after)))
    on_disk: dict[str, FileContent | None] = {}
    for name in names_in(changes):
        path = workspace.root / name
        on_disk[name] = await workspace.on_disk(path) if path.is_file() or path.is_symlink() else None
    return await asyncio.to_thread(TaskLines, steps, on_disk)


async def _add_lines(
    repository: Repository, lines: TaskLines, git_names: dict[str, str], base: Mapping[str, Entry | None]
) -> tuple[dict[str, Entry | None], list[str]]:
    """Return the task's files as `base` would have them with its lines, and the places that stay out."""
    old = {name: await repository.read(git_name, base.get(git_name)) for name, git_name in git_names.items()}
    new, mixed = await asyncio.to_thread(lines.added_to, old)
    entries = {}
    for name, git_name in git_names.items():
        entry = base.get(git_name)
        entries[git_name] = (
            entry if new[name] == old[name] else await repository.write(git_name, new[name], entry)
        )
    places = []
    for name, numbers in mixed.items():
        places += [name] if WHOLE_FILE in numbers else [f"{name}:{number}" for number in numbers]
    return entries, places


def _listed(names: Iterable[str]) -> str:
    return shorten(", ".join(names), 1000)
