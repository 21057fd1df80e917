"""Works out the files without a task's change, but with its tests and with the user's own lines."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.agent.verify.file_names import is_test
from tenon.agent.worktrees.unmerged import changes_in_project, unmerged_work
from tenon.task.task import Task
from tenon.task.undo.steps import UndoStep, revert_content
from tenon.workspace.checkpoints.changes import FileChange, FileContent, names_in
from tenon.workspace.checkpoints.new_files import is_cache
from tenon.workspace.contents import content_at, replace_content

Tree = dict[str, FileContent | None]  # by name; None for a file that is not there


@dataclass
class Reversal:
    """What was done to a copy. All three are names of files."""

    tests: list[str] = field(default_factory=list)  # which the task has changed, and which stay as they are
    reverted: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # which may still hold some of the task's change


async def steps_of(task: Task, *, with_unmerged: bool) -> list[UndoStep]:
    """Return the task's standing changes, oldest first: those in the project, then those in its worktree."""
    store = task.workspace.store
    steps = []
    async for (change,) in store.reading_ahead([[change] for change in changes_in_project(task)]):
        steps.append(UndoStep(change, await store.get(change.before), await store.get(change.after)))
    for work in await unmerged_work(task) if with_unmerged else ():
        if work.moved_from:
            steps.append(UndoStep(FileChange(work.name, moved_from=work.moved_from), None, None))
        steps.append(UndoStep(FileChange(work.name), work.before, work.after))
    return [step for step in steps if not is_cache(step.change.path)]


async def revert_all_but_tests(steps: Sequence[UndoStep], copy: Path, source: Path) -> Reversal:
    """Take the steps back in `copy`, which is a fresh copy of `source`."""
    job = asyncio.ensure_future(asyncio.to_thread(_revert, steps, copy, source))
    try:
        return await asyncio.shield(job)
    finally:
        await asyncio.wait([job])  # After a cancel, the thread must not write into a deleted copy.


def _revert(steps: Sequence[UndoStep], copy: Path, source: Path) -> Reversal:
    present: Tree = {}
    kept = set()
    for name in names_in([step.change for step in steps]):
        if os.path.isabs(name):
            kept.add(name)
        # Neither run has the files that git ignores, so there is nothing to take back in them.
        elif os.path.lexists(copy / name) or not os.path.lexists(source / name):
            present[name] = content_at(copy / name)

    earlier = dict(present)
    changed_tests = set()
    for step in reversed(steps):
        change = step.change
        if not all(name in present for name in names_in([change])):
            continue
        if is_test(change.path):
            changed_tests.add(change.path)
        elif change.doubtful or not _revert_step(step, earlier):
            kept.add(change.path)

    reverted = [name for name in present if earlier[name] != present[name]]
    # Deletions come first, since a file may have taken the place of a folder.
    for name in sorted(reverted, key=lambda name: earlier[name] is not None):
        if not replace_content(copy / name, present[name], earlier[name]):
            kept.add(name)
    tests = [name for name in changed_tests if present[name]]
    return Reversal(sorted(tests), sorted(reverted), sorted(kept))


def _revert_step(step: UndoStep, tree: Tree) -> bool:
    """Take one step back in the tree, and return whether all of it is out."""
    name = step.change.path
    old_name = step.change.moved_from
    if old_name:
        if tree[old_name] is None:
            tree[old_name] = tree[name]
            tree[name] = None
        return tree[name] is None
    tree[name], conflict = revert_content(tree[name], step)
    if conflict and step.before is None and step.after:
        # The user has written in a file that the task made, so the file stays, with only their lines.
        tree[name], conflict = revert_content(
            tree[name], replace(step, before=FileContent(b"", step.after.mode))
        )
    return conflict is None
