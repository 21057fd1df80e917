"""Moves and deletions."""

import asyncio

from tenon.core.approvals import ProposedFile, ProposedHunk
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import ToolError
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, PreparedAction
from tenon.task.edit_checkpoints import checkpointed
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.encoding import decode, is_binary
from tenon.text.line_ends import split_lines, without_line_end
from tenon.tools.proposals import DeleteProposal, MoveProposal
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange, FileContent
from tenon.workspace.checkpoints.patch import describe_change


async def prepare_move(move: MoveProposal, task: Task) -> PreparedAction:
    workspace, seen = task.workspace, task.seen
    source, target = workspace.files.label(move.source), workspace.files.label(move.target)
    await workspace.editor.sync()
    workspace.require_movable(move.source, move.target)

    async def apply() -> ToolOutcome:
        async with workspace.writing:
            await workspace.editor.sync()
            workspace.require_movable(move.source, move.target)
            change = FileChange(target, moved_from=source, made_folders=disk.missing_folders(move.target))
            async with checkpointed(task, change) as made:
                try:
                    await workspace.move(move.source, move.target)
                except ToolError:
                    disk.remove_empty_folders(move.target, change.made_folders)
                    raise
                made.append(change)
        if known := seen.get(move.source):
            seen.wrote(move.target, known.text, whole=known.whole)
        seen.forget(move.source)
        return ToolOutcome(f"Moved {source} to {target}.")

    action = Action("edit", one_line(f"Move {source} to {target}", 2000), (move.source, move.target))
    return PreparedAction(action, lambda answer: uninterrupted(apply()))


async def prepare_delete(delete: DeleteProposal, task: Task) -> PreparedAction:
    workspace, path = task.workspace, delete.path
    name = workspace.files.label(path)
    await workspace.editor.sync()
    workspace.require_saved(path, "deleted")
    if path.is_dir() and not path.is_symlink():
        raise ToolError(f"{name} is a folder.", advice="Delete its files, or use a command.")
    content = await workspace.on_disk(path)
    if content is None:
        raise workspace.files.missing(path)
    diff = await asyncio.to_thread(describe_change, name, content, None)
    hunk = await asyncio.to_thread(_all_lines, content)
    deleted = (ProposedFile(name, workspace.editor.uri(path), (hunk,)),) if hunk else ()

    async def apply() -> ToolOutcome:
        async with workspace.writing:
            change = FileChange(name, before=await workspace.store.put(content))
            await workspace.editor.sync()
            known = task.seen.get(path)
            stale = known and known.text is not None and known.text != (await workspace.files.read(path)).text
            workspace.require_saved(path, "deleted")
            if stale or await workspace.on_disk(path) != content:
                raise ToolError(
                    f"{name} was not deleted: the user changed it meanwhile.",
                    advice="Look at it again first.",
                    for_user=f"Not deleted: you changed {name} meanwhile.",
                )
            async with checkpointed(task, change) as made:
                await workspace.delete(path)
                made.append(change)
        task.seen.forget(path)
        return ToolOutcome(f"Deleted {name}.", diff=diff)

    action = Action("edit", one_line(f"Delete {name}", 1000), (path,), diff=diff, deleted=deleted)
    return PreparedAction(action, lambda answer: uninterrupted(apply()))


def _all_lines(content: FileContent) -> ProposedHunk | None:
    if content.is_link or not content.data or is_binary(content.data):
        return None
    return ProposedHunk(1, 1, tuple(map(without_line_end, split_lines(decode(content.data)[0]))), ())
