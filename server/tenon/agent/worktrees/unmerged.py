"""The work in a task's worktree that its project lacks."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tenon.agent.worktrees.merge_plan import Contents, names_of
from tenon.task.task import Task
from tenon.task.worktree_steps import changes_inside
from tenon.workspace.checkpoints.changes import FileChange, FileContent
from tenon.workspace.contents import content_at
from tenon.workspace.worktrees.changes import Change
from tenon.workspace.worktrees.worktree import unsaved_bytes


async def unmerged_work(task: Task) -> list[Change]:
    """Return what a merge would bring, whoever wrote it. Unsaved text in the worktree's files counts."""
    worktree = task.worktree
    if worktree is None or not worktree.exists:
        return []
    changes = await worktree.changes()
    ignored = await _edited_ignored_files(task, changes)
    if ignored:
        await worktree.move_base(ignored)
        changes = await worktree.changes()
    return await _with_unsaved_text(task, changes)


async def has_unmerged_work(task: Task) -> bool:
    """Tell whether the worktree holds any work, including that which a merge cannot bring."""
    worktree = task.worktree
    if worktree is None or not worktree.exists:
        return False
    return bool(await unmerged_work(task) or await worktree.shelved() or await worktree.out_of_reach())


async def work_and_left_out(task: Task) -> tuple[list[Change], list[str]]:
    """Return the unmerged work, and the names of what else would go with the worktree."""
    worktree = task.worktree
    assert worktree
    changes, left_out = await worktree.compare()
    ignored = await _edited_ignored_files(task, changes)
    if ignored:
        await worktree.move_base(ignored)
        changes, left_out = await worktree.compare()
    return await _with_unsaved_text(task, changes), left_out


async def shown_changes(task: Task) -> tuple[Path, list[FileChange]]:
    """Return a worktree task's unmerged work, or else what was merged, with the folder that holds it."""
    work = await unmerged_work(task)
    if not work:
        project_root = task.workspace.project_root
        return project_root, task.state.worktree_steps.merged_changes(project_root)
    store = task.workspace.store
    befores = await store.put_all([change.before for change in work])
    afters = await store.put_all([change.after for change in work])
    changes = []
    for change, before, after in zip(work, befores, afters, strict=True):
        if change.moved_from:
            changes.append(FileChange(change.name, moved_from=change.moved_from))
        if before != after:
            changes.append(FileChange(change.name, before, after))
    return task.workspace.root, changes


def bases_of(changes: Iterable[Change]) -> dict[str, FileContent | None]:
    """Return the base of every file that these changes name."""
    bases: dict[str, FileContent | None] = {}
    for change in changes:
        bases[change.name] = None
        bases[change.moved_from or change.name] = change.before
    return bases


async def stored_changes(task: Task, before: Contents, after: Contents) -> tuple[FileChange, ...]:
    """Store both versions of each file in `after`, and return the changes as the log keeps them."""
    store = task.workspace.store
    old_versions = await store.put_all([before[name] for name in after])
    new_versions = await store.put_all(list(after.values()))
    return tuple(map(FileChange, after, old_versions, new_versions))


async def _edited_ignored_files(task: Task, changes: Sequence[Change]) -> Contents:
    """Return the ignored files that the model has edited since the last merge, as they were before.

    What a command writes to an ignored file is its output, but an edit is part of the work.
    """
    worktree = task.worktree
    assert worktree
    ledger = task.state.ledger
    last_step = max((step.turn for step in task.state.worktree_steps.standing()), default=0)
    listed = {name for change in changes for name in names_of(change)}
    first_edits: dict[str, FileChange] = {}
    for turn in ledger.standing_turns():
        edits = [record for record in ledger.changed[turn] if turn > last_step and not record.journal]
        for edit in (change for record in edits for change in record.changes):
            if edit.path not in listed and not edit.moved_from:
                first_edits.setdefault(edit.path, edit)
    if not first_edits:
        return {}
    left_out = await worktree.left_out()
    folders = tuple(name for name in left_out if name.endswith("/"))
    return {
        # A file that only the worktree has, such as one that its setup made, is new to the project.
        name: await task.workspace.store.get(edit.before) if os.path.lexists(worktree.root / name) else None
        for name, edit in first_edits.items()
        if name in left_out or name.startswith(folders)
    }


async def _with_unsaved_text(task: Task, changes: list[Change]) -> list[Change]:
    workspace = task.workspace
    await workspace.editor.sync()
    by_name = {change.name: change for change in changes}
    moved = {change.moved_from for change in changes}
    for path, data in (await unsaved_bytes(workspace.files)).items():
        name = workspace.files.label(path)
        if not path.is_relative_to(workspace.root) or name in moved:
            continue
        change = by_name.get(name) or Change(name, await asyncio.to_thread(content_at, path), None)
        by_name[name] = replace(change, after=FileContent(data, workspace.mode(path)))
    return [change for change in by_name.values() if change.moved_from or change.before != change.after]


def changes_in_project(task: Task) -> list[FileChange]:
    """Return the standing changes a turn at a time, since an earlier commit may hold the first turns."""
    ledger = task.state.ledger
    changes = [change for turn in ledger.standing_turns() for change in ledger.standing(turn)]
    changes = [change for change in changes if not change.git]
    return changes_inside(task.workspace.project_root, changes) if task.worktree else changes
