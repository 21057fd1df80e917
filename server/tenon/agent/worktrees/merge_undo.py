"""Keeps a task's worktree in step with its undos: what an undo takes out of the project is unmerged again."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tenon.agent.project import Project
from tenon.agent.worktrees.lifetime import ensure_worktree, remove_worktree
from tenon.agent.worktrees.merge_plan import plan_merge
from tenon.agent.worktrees.steps import target_of, worktree_of
from tenon.agent.worktrees.unmerged import bases_of, unmerged_work, work_and_left_out
from tenon.core.errors import UsageError
from tenon.core.events import Notice
from tenon.core.reports import RewindReport, UndoReport
from tenon.task.records import ChangeRevision
from tenon.task.task import Task
from tenon.task.undo import rewind as rewinding
from tenon.task.undo import turns as undoing
from tenon.task.undo.steps import carry_change
from tenon.task.worktree_steps import WorktreeStep
from tenon.text.display import listed, printable
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileContent
from tenon.workspace.contents import content_at, replace_content

Report = TypeVar("Report", bound=UndoReport)


async def undo(task: Task, *, everything: bool, skip: bool, doubtful: bool, will_ask: bool) -> UndoReport:
    turns = undoing.next_turns(task.state.ledger, everything)
    expired = _describe_expired(task, turns)
    await _reopen(task, turns)
    report = await undoing.undo_turns(task, turns, skip=skip, doubtful=doubtful, will_ask=will_ask)
    kinds = [step.kind for step in task.state.worktree_steps.among(turns) if step.kind != "handover"]
    if kinds and len(kinds) == len(turns):  # If a turn was undone too, its work has gone.
        is_plain_discard = kinds == ["discard"] and report.complete
        done = report.message
        if is_plain_discard:
            done = f"Undid the discard of {listed(report.files) or 'the worktree'}."
        report = replace(report, message=f"{done}\nThe work of task {task.id} is in its worktree, unmerged.")
    if kinds and report.complete:
        task.announce(Notice(f"The {kinds[-1]} was undone.", "info"))
    return _with_short_names(task, replace(report, message=f"{report.message}\n{expired}".strip()))


def _describe_expired(task: Task, turns: list[int]) -> str:
    for step in task.state.worktree_steps.among(turns):
        if step.outcome and step.outcome.kept and not worktree_of(task).has_kept(step.turn):
            return "The files that were kept aside for 30 days have expired."
    return ""


def preview_undo(task: Task, *, everything: bool) -> UndoReport:
    return _with_short_names(task, undoing.preview(task, everything=everything))


async def rewind(task: Task, name: int | str, *, keep_files: bool) -> RewindReport:
    if not keep_files:
        _, point = rewinding.find_point(task, name)
        await _reopen(task, rewinding.turns_since(task, point))
    return _with_short_names(task, await rewinding.rewind(task, name, keep_files=keep_files))


async def redo(project: Project, task: Task, *, skip: bool) -> UndoReport:
    ledger = task.state.ledger
    worktree = task.worktree
    if ledger.undos and not task.state.can_redo:
        return UndoReport(f"Nothing to redo in task {task.id}, since its work was discarded.", complete=True)
    if worktree and ledger.undos and not ledger.redo_restores_losses:
        names = [change.path for change in ledger.undos[-1].changes]
        if not all(Path(name).is_absolute() for name in names):
            await ensure_worktree(task)
    steps_before = task.state.worktree_steps.standing()
    report = await rewinding.redo_or_unwind(task, skip=skip)
    if worktree and worktree.exists and task.state.worktree_steps.standing() != steps_before:
        remark = await _close_again(project, task)
        report = replace(report, message=printable(f"{report.message}\n{remark}".strip()))
    return _with_short_names(task, report)


async def _reopen(task: Task, turns: list[int]) -> None:
    """Get the worktree ready for the undo of these turns, with the work of any merge or discard among them.

    This comes before the undo, so that a crash in between leaves the work in both places, and not in none.
    """
    if task.worktree is None or not turns:
        return
    steps = [step for step in task.state.worktree_steps.among(turns) if step.outcome]
    if task.is_subagent and not (steps or task.worktree.exists):
        raise UsageError("This subagent's work has gone to its task, and is undone with that task's turn.")
    bases_by_step = [step.outcome.bases for step in reversed(steps) if step.outcome]
    await task.workspace.store.require(change for bases in bases_by_step for change in bases)
    await ensure_worktree(task)
    for step in reversed(steps):
        await _move_base_back(task, step)
        await task.worktree.bring_back(step.turn)


async def _move_base_back(task: Task, step: WorktreeStep) -> None:
    moves = step.outcome.bases if step.outcome else ()
    worktree = worktree_of(task)
    store = task.workspace.store
    project_root = task.workspace.project_root
    reverts = {
        Path(revision.logged.path).relative_to(project_root).as_posix(): revision
        for revision in task.state.ledger.steps(step.turn)
        if revision.logged.after != revision.revised.after
        and Path(revision.logged.path).is_relative_to(project_root)
    }
    changed_since = bases_of(await unmerged_work(task))
    bases: dict[str, FileContent | None] = {}
    files: dict[Path, FileContent | None] = {}
    async for (move,) in store.reading_ahead([[move] for move in moves]):
        old_base = await store.get(move.before)
        new_base = await store.get(move.after)
        if move.path in changed_since:
            bases[move.path], _ = carry_change(new_base, old_base, changed_since[move.path])
        else:
            # The worktree may have been made afresh, with later changes of the user's in place of the task's.
            bases[move.path] = old_base
            files[worktree.folder / move.path] = await _without_reverts(
                task, reverts.get(move.path), new_base
            )
    # The base comes first. With the newer base, the older files would count as changes of the task's.
    await worktree.move_base(bases)
    await asyncio.to_thread(_put_back, files, worktree.folder)
    await task.workspace.editor.reload(list(files))


async def _without_reverts(
    task: Task, revision: ChangeRevision | None, merged: FileContent | None
) -> FileContent | None:
    """Return a merged file without the hunks that the user has reverted in the project since."""
    if revision is None:
        return merged
    store = task.workspace.store
    content, _ = carry_change(
        await store.get(revision.logged.after), await store.get(revision.revised.after), merged
    )
    return content


def _put_back(files: Mapping[Path, FileContent | None], root: Path) -> None:
    # Deletions come first, since a file may take the place of a folder, or the other way round.
    for path, content in sorted(files.items(), key=lambda entry: entry[1] is not None):
        # If a newer file is in the way, the undo names the conflict, and a redo still has the work.
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            current = content_at(path)
            if current != content and replace_content(path, current, content) and content is None:
                disk.remove_empty_folders(path, len(path.relative_to(root).parts) - 1)


async def _close_again(project: Project, task: Task) -> str:
    """After a redo, count as merged whatever the project holds again, and remove a worktree that is empty."""
    work, left_out = await work_and_left_out(task)
    plan = await plan_merge(task.workspace, target_of(project, task).root, work)
    steps = task.state.worktree_steps.standing()
    was_kept = bool(steps and steps[-1].outcome and steps[-1].outcome.kept)
    has_more = bool(left_out or await worktree_of(task).shelved())
    if not (plan.writes or plan.left) and (was_kept or not has_more):
        return await remove_worktree(project, task, left_out)
    lacking = bases_of(plan.writes)
    await worktree_of(task).move_base(
        {name: base for name, base in plan.bases.items() if name not in lacking}
    )
    return ""


def _with_short_names(task: Task, report: Report) -> Report:
    """Name the project's files as the user does. The log of a worktree's task has their absolute paths."""
    if task.worktree is None:
        return report
    prefix = f"{task.workspace.project_root.as_posix()}/"
    files = tuple(dict.fromkeys(name.removeprefix(prefix) for name in report.files))
    lines = [report.message.replace(prefix, "")]
    places = {"your folder" if name.startswith(prefix) else "the task's worktree" for name in report.files}
    if places:
        lines.append(f"This concerns the files in {' and in '.join(sorted(places))}.")
    return replace(report, message="\n".join(lines), files=files)
