"""Hands a merge's conflicts to the task: the user's version becomes the base, and both versions are shown."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from tenon.agent.worktrees.merge_plan import LeftOut, plan_merge
from tenon.agent.worktrees.steps import perform, settle, worktree_of
from tenon.agent.worktrees.unmerged import bases_of, unmerged_work
from tenon.core.errors import TenonError, ToolError
from tenon.task.records import WorktreeStepBegan
from tenon.task.task import Task
from tenon.text.diffs import apply_to_text, text_hunks
from tenon.text.display import one_line
from tenon.text.hunks import Hunk
from tenon.text.line_ends import line_end, split_lines, with_line_end, without_line_end
from tenon.text.merge import merge
from tenon.workspace.checkpoints.changes import FileContent, decoded
from tenon.workspace.workspace import NEW_FILE_MODE
from tenon.workspace.worktrees.changes import Change

_USERS_MARKER = "<<<<<<< the user's version"
_TASKS_MARKER = ">>>>>>> the task's version"
_ANY_MARKER = re.compile(f"^(?:{_USERS_MARKER}|{_TASKS_MARKER})", re.MULTILINE)
_SET_ASIDE = ".tenon-conflict"  # ends the name of the task's version of a file that has no lines to mark
_DELETION = FileContent(b"The task deleted this file, and the user changed it.\n", NEW_FILE_MODE)
_REQUEST = (
    "Your work conflicts with changes that I made meanwhile. The rest of it is merged. Resolve the conflicts "
    "in your worktree, keeping what both sides meant to do, and check the result."
)


def unresolved(task: Task, work: Sequence[Change]) -> list[LeftOut]:
    """Return the changes that still show a conflict which was handed over. They must not be merged."""
    handed_over = task.state.worktree_steps.handed_over()
    left = []
    for change in work:
        new = decoded(change.after) if handed_over.intersection([change.name, change.moved_from]) else None
        if new and _ANY_MARKER.search(new.text):
            left.append(LeftOut(change, "it still has conflict markers.", users_files={}))
        elif change.after and change.name.endswith(_SET_ASIDE):
            reason = "this is the task's version, which is still to be used or deleted."
            if change.after.data == _DELETION.data:
                reason = "it stands for the task's deletion of the file, which is still to be decided."
            left.append(LeftOut(change, reason, users_files={}))
    return left


async def hand_over(task: Task, target: Path, names: Collection[str]) -> str:
    """Give the worktree the user's version of these files, and return the message for the model."""
    workspace = task.workspace
    work = [change for change in await unmerged_work(task) if change.name in names]
    earlier = unresolved(task, work)
    lines = [f"- {left.describe()}" for left in earlier]
    fresh = [change for change in work if all(left.change != change for left in earlier)]

    rewrites: list[Change] = []
    new_bases: dict[str, FileContent | None] = {}
    for left in (await plan_merge(workspace, target, fresh)).left:
        if left.users_files:
            new_bases |= left.users_files
            changes, explanation = _both_versions(left)
            rewrites += changes
            lines.append(f"- {explanation}")

    if new_bases:
        plan = await plan_merge(workspace, workspace.root, rewrites)
        try:
            if plan.left:
                raise ToolError(plan.left[0].describe())
            task.append(WorktreeStepBegan("handover"))
            await perform(task, plan, workspace.bounds(task.other_folders))
        except ToolError as error:
            raise TenonError(f"The conflicts were not handed to the task. {error.reason}") from None
        # The files come first. With the new base and its old files, a merge would undo the user's changes.
        await settle(task, bases_of(fresh), new_bases)
        await worktree_of(task).move_base(new_bases)
    return "\n".join([_REQUEST, *lines])


def _both_versions(left: LeftOut) -> tuple[list[Change], str]:
    """Return the changes that show a conflict in the worktree, and a sentence on them for the model."""
    assert left.users_files
    change = left.change
    name = one_line(change.name, 1000)
    users_file = left.users_files[change.name]
    marked = None if change.moved_from else _with_markers(change, users_file)
    if marked:
        explanation = f"{name} shows both versions between conflict markers. Leave no marker."
        return [Change(change.name, change.after, marked)], explanation

    changes = [Change(change.name, change.after, users_file)]
    if change.moved_from:
        changes.append(Change(change.moved_from, None, left.users_files[change.moved_from]))
    explanation = f'{name} is now as I have it. The merge told me: "{left.reason}"'
    if change.after:
        changes.append(Change(change.name + _SET_ASIDE, None, change.after))
        explanation += f" Your version is in {name}{_SET_ASIDE}. Move that into place, or delete it."
    else:
        # Without this file, nothing would show that the conflict is open.
        changes.append(Change(change.name + _SET_ASIDE, None, _DELETION))
        explanation += f" Keep it or delete it again, and then delete {name}{_SET_ASIDE}."
    return changes, explanation


def _with_markers(change: Change, users_file: FileContent | None) -> FileContent | None:
    """Return the user's file with both versions of each conflict, or None if it is no text."""
    base = decoded(change.before or FileContent(b"", 0))
    tasks = decoded(change.after)
    users = decoded(users_file)
    if not (base and tasks and users and users_file):
        return None
    if users.codec.bom + users.text.encode(users.codec.name, "replace") != users_file.data:
        return None  # Its bytes would not survive being decoded.
    end = line_end(users.text)

    def whole_lines(lines: Sequence[str]) -> list[str]:
        return [without_line_end(line) + end for line in lines]

    # Where the task wins every conflict, the text differs from the user's in just those conflicts.
    task_wins = merge(base.text, users.text, tasks.text, adjacent_conflicts=False).text
    users_lines = split_lines(users.text)
    hunks = []
    for hunk in text_hunks(users.text, with_line_end(task_wins, end)):
        mine = users_lines[hunk.start : hunk.end]
        shown = whole_lines([_USERS_MARKER, *mine, "=======", *hunk.lines, _TASKS_MARKER])
        hunks.append(Hunk(hunk.start, hunk.end, tuple(shown)))
    try:
        return replace(users_file, data=users.codec.encode(apply_to_text(users.text, hunks)))
    except UnicodeEncodeError:
        return None
