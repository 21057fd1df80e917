import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator

from tenon.core.errors import ToolError
from tenon.text.line_ends import with_line_end
from tenon.text.patch import AddFile, Chunk, DeleteFile, Row, UpdateFile, parse_patch, patch_paths
from tenon.text.patch_application import apply_chunks
from tenon.text.search_replace import ReplaceResult
from tenon.tools import write_to_file
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.passage_edits import edit_passages
from tenon.tools.proposals import Change, Edit, FileDeletion, FileMove, TextChange
from tenon.tools.secret_placeholders import refuse_placeholders, with_real_values


def _parses(patch: str) -> str:
    """Report a malformed patch as early as other wrong arguments, since that reveals nothing of a file."""
    parse_patch(patch)
    refuse_placeholders(patch_paths(patch))
    return patch


class Args(ToolArguments):
    FILE_TEXT = ("input",)
    OTHER_NAMES: ClassVar = {"patch": "input", "patchText": "input"}

    input: Annotated[str, AfterValidator(_parses)]

    @classmethod
    def named_paths(cls, given: Mapping[str, Any]) -> list[str]:
        return patch_paths(str(given.get("input")))

    def moves_or_deletes(self) -> bool:
        return any(
            isinstance(section, DeleteFile) or (isinstance(section, UpdateFile) and section.new_path)
            for section in parse_patch(self.input)
        )


@tool("edit", "Edit {paths}", ToolFlag.ESSENTIAL | ToolFlag.SHARES_A_REVIEW | ToolFlag.EDIT_FORMAT)
async def apply_patch(args: Args, context: ToolContext) -> Edit:
    """Change files, all or none. Also takes `*** Add File:`, `*** Delete File:`, `*** Move to:`.
    *** Begin Patch
    *** Update File: PATH
    @@ a line above
     kept
    -old
    +new
    *** End Patch"""
    draft = _Draft(context)
    for section in parse_patch(args.input):
        match section:
            case AddFile():
                await draft.add(section.path, section.content)
            case DeleteFile():
                draft.delete(section.path)
            case UpdateFile():
                if section.chunks:
                    await draft.update(section.path, section.chunks)
                if section.new_path:
                    draft.move(section.path, section.new_path)
    return draft.edit()


class _Draft:
    """What the sections so far do to the files. Each section builds on those before it."""

    def __init__(self, context: ToolContext) -> None:
        self._context = replace(context, seen=context.seen.draft())
        self._files = context.files
        self._texts: dict[Path, TextChange] = {}  # by the file's path before any move
        self._deleted: list[Path] = []
        self._moves: dict[Path, Path] = {}  # each new path with the old one
        self._notes: list[str] = []

    def edit(self) -> Edit:
        deletions = [FileDeletion(path) for path in self._deleted]
        moves = [FileMove(old, new, after_deletion=new in self._deleted) for new, old in self._moves.items()]
        changes: tuple[Change, ...] = (*self._texts.values(), *deletions, *moves)
        if not changes:
            raise ToolError("The patch would leave every file as it is.", advice="Check its paths.")
        return Edit(changes, "\n".join(self._notes))

    async def add(self, name: str, content: str) -> None:
        entry = self._files.entry(name)
        if self._is_in_a_move(entry) or (entry in self._deleted and entry.is_symlink()):
            raise _too_entangled(name)
        if entry in self._deleted:
            # To delete a file and add it again is to rewrite it. Unsaved work must still have been seen.
            self._deleted.remove(entry)
            seen = self._context.seen.get(entry)
            if not (seen and seen.whole) and not self._files.is_unsaved(entry):
                self._context.seen.wrote(entry, await self._files.text(entry), whole=True)
        arguments = write_to_file.Args(path=name, content=content)
        written = await write_to_file.write_to_file.run(arguments, self._context)
        assert isinstance(written, Edit)
        self._keep(written)

    async def update(self, name: str, chunks: list[Chunk]) -> None:
        path = Path(os.path.realpath(self._original(name)))
        earlier = self._texts.get(path)
        current = earlier.text if earlier else (await self._files.read(path)).text
        chunks = [await self._with_real_values(chunk, path, current) for chunk in chunks]

        def apply(text: str) -> ReplaceResult:
            patched = apply_chunks(text, chunks, self._files.label(path), self._notes)
            return ReplaceResult(patched, len(chunks))

        edit = await edit_passages(path, current, apply, self._context, everywhere=False, may_quote_json=True)
        if self._keep(edit).base is None:
            raise self._files.missing(path)

    def delete(self, name: str) -> None:
        path = self._original(name)
        self._moves.pop(self._files.entry(name), None)
        was_written = self._texts.pop(path, None)
        if os.path.lexists(path) or not was_written:
            self._deleted.append(path)

    def move(self, name: str, new_name: str) -> None:
        source = self._original(name)
        target = self._files.new_entry(new_name)
        entry = self._files.entry(name)
        if target == entry:
            return
        if self._is_in_a_move(target) or target in self._texts:
            raise _too_entangled(new_name)
        if source in self._texts and not os.path.lexists(source):
            raise _too_entangled(name)  # The patch itself adds the file.
        # Two names lead to one file through a link, or where case does not count.
        is_taken = target.is_file() and source.exists() and not target.samefile(source)
        if is_taken and target not in self._deleted:
            seen = self._context.seen.get(target)
            if not (seen and seen.whole and seen.text is not None):
                raise ToolError(
                    f"The patch was not applied: {new_name} exists, and you have not seen all of it.",
                    advice="Read it whole first, or choose another name.",
                    for_user=f"Not moved: the model has not read all of {new_name}.",
                )
            self._deleted.append(target)
        self._moves.pop(entry, None)
        self._moves[target] = source

    def _original(self, name: str) -> Path:
        """Return where the file that has this name by now was before the patch."""
        entry = self._files.entry(name)
        if entry in self._moves:
            return self._moves[entry]
        if entry in self._deleted or entry in self._moves.values():
            raise ToolError(
                f"The patch was not applied: it deletes or moves {name}, and then names it again.",
                advice="Name each file once.",
            )
        return entry

    def _is_in_a_move(self, path: Path) -> bool:
        return path in self._moves or path in self._moves.values()

    def _keep(self, edit: Edit) -> TextChange:
        """Join an edit of one file's text with the earlier sections, and return its own change."""
        [change] = edit.changes
        assert isinstance(change, TextChange)
        name = self._files.label(change.path)
        earlier = self._texts.get(change.path)
        if earlier and change.base != earlier.text:
            raise _too_entangled(name)
        self._texts[change.path] = replace(change, base=earlier.base) if earlier else change
        self._context.seen.wrote(change.path, change.text, whole=change.whole)
        if edit.note:
            self._notes.append(f"{name}: {edit.note}")
        return change

    async def _with_real_values(self, chunk: Chunk, path: Path, current: str | None) -> Chunk:
        async def lines_of(written: str) -> list[str]:
            # One placeholder may stand for many lines, such as those of a private key.
            return with_line_end(await with_real_values(written, path, current, self._context)).split("\n")

        anchors = [line for anchor in chunk.anchors for line in await lines_of(anchor)]
        rows = [Row(row.sign, line) for row in chunk.rows for line in await lines_of(row.text)]
        return replace(chunk, anchors=anchors, rows=rows)


def _too_entangled(name: str) -> ToolError:
    return ToolError(
        f"The patch was not applied: its changes to {name} cannot be made in one step.",
        advice="Send them as two patches, one after the other.",
    )
