"""Carries out a move or a deletion."""

import asyncio

from tenon.agent.turn import Turn
from tenon.core.approvals import Approval
from tenon.core.cancelling import uninterrupted
from tenon.core.errors import ToolError
from tenon.policy.gate import permit
from tenon.text.display import one_line
from tenon.tools.actions.edits import checkpointed
from tenon.tools.proposals import Delete, Move, Result
from tenon.workspace import disk
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.patch import describe_change


async def carry_out_move(turn: Turn, move: Move, warnings: tuple[str, ...]) -> Result:
    workspace, seen = turn.workspace, turn.task.seen
    source, target = workspace.files.label(move.source), workspace.files.label(move.target)
    await workspace.editor.sync()
    workspace.require_movable(move.source, move.target)
    title = one_line(f"Move {source} to {target}", 2000)
    await permit(turn, Approval("", "edit", title, warnings), insist=bool(warnings))

    async def apply() -> None:
        async with workspace.writing:
            await workspace.editor.sync()
            workspace.require_movable(move.source, move.target)
            change = FileChange(target, moved_from=source, made_folders=disk.missing_folders(move.target))
            async with checkpointed(turn.task, change) as made:
                await workspace.move(move.source, move.target)
                made.append(change)
        if sight := seen.get(move.source):
            seen.wrote(move.target, sight.text, whole=sight.whole)
        seen.forget(move.source)

    await uninterrupted(apply())
    return Result(f"Moved {source} to {target}.")


async def carry_out_delete(turn: Turn, delete: Delete, warnings: tuple[str, ...]) -> Result:
    workspace, path = turn.workspace, delete.path
    name = workspace.files.label(path)
    await workspace.editor.sync()
    workspace.require_saved(path, "deleted")
    if path.is_dir() and not path.is_symlink():
        raise ToolError(f"{name} is a folder. Delete its files, or use a command.")
    content = await workspace.on_disk(path)
    if content is None:
        raise workspace.files.missing(path)
    diff = await asyncio.to_thread(describe_change, name, content, None)
    await permit(
        turn, Approval("", "edit", one_line(f"Delete {name}", 1000), warnings, diff), insist=bool(warnings)
    )

    async def apply() -> None:
        async with workspace.writing:
            change = FileChange(name, before=await workspace.store.put(content))
            await workspace.editor.sync()
            sight = turn.task.seen.get(path)
            stale = sight and sight.text is not None and sight.text != (await workspace.files.read(path)).text
            workspace.require_saved(path, "deleted")
            if stale or await workspace.on_disk(path) != content:
                raise ToolError(
                    f"{name} was not deleted: the user changed it meanwhile. Look at it again first."
                )
            async with checkpointed(turn.task, change) as made:
                await workspace.delete(path)
                made.append(change)
        turn.task.seen.forget(path)

    await uninterrupted(apply())
    return Result(f"Deleted {name}.", diff=diff)
