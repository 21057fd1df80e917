"""Turns what a message carries, and what it mentions, into records for the model."""

import asyncio
import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.context.mentions import Mention, MentionCandidate, looks_like_a_path
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.core.messages import Image, Text
from tenon.core.results import ToolOutcome
from tenon.core.user_message import Attachment, Selection, TextAttachment
from tenon.models.images import fitted, with_fitted_images
from tenon.models.tokens import tokens_in, within
from tenon.policy.action import Action, PreparedAction
from tenon.policy.gate import PermissionGate
from tenon.task.context_window import ContextWindow
from tenon.task.records import SentToModel
from tenon.task.seen_files import SeenFiles, SeenText
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.actions.web_fetch import prepare_fetch
from tenon.tools.declaration import ToolContext
from tenon.tools.list_files import list_files
from tenon.tools.proposals import FetchProposal
from tenon.tools.read_file import read_file
from tenon.workspace.bounds import Bounds
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.files import Files

MOST_MENTIONS = 50
_MOST_LOOKED_UP = 1000  # mentions
_LEAST_ROOM = 1000  # characters
_PROBLEMS = MentionCandidate("problems")


@dataclass(frozen=True)
class AttachmentReader:
    task: Task
    gate: PermissionGate
    bounds: Bounds
    window: ContextWindow

    async def attached(self, attachments: tuple[Attachment, ...]) -> list[SentToModel]:
        """Return the records of what the user attached. Its texts share a quarter of the window."""
        texts = [attachment for attachment in attachments if not isinstance(attachment, Image)]
        room = self.window.tokens // 4 // max(len(texts), 1)
        records = []
        for attachment in attachments:
            match attachment:
                case Selection():
                    records.append(await self._selection(attachment, room))
                case TextAttachment(text, name):
                    shown = await self._shortened(text, name or "the context", room)
                    block = _tagged(name, shown) if name else Text(shown)
                    records.append(SentToModel((block,), keep=True))
                case Image():
                    image = await asyncio.to_thread(fitted, attachment)
                    if image:
                        records.append(SentToModel((image,), keep=True))
                    else:
                        self.task.announce(Notice("Did not attach an image. It is damaged or too large."))
        return records

    async def mentioned(self, mentions: list[Mention], context: ToolContext) -> list[SentToModel]:
        """Return the records of the files and pages that were mentioned. Each passes the gate."""
        if not self.task.checkout:
            return await self._read_mentions(mentions, context)
        # The worktree is still being made, from the same files as are read here.
        files = self.task.workspace.original.files
        shown: dict[Path, SeenText | None] = {}
        seen = SeenFiles({}, shown.__setitem__)
        in_project = replace(context, files=files, bounds=context.bounds.original, seen=seen)
        records = await self._read_mentions(mentions, in_project)
        seen.deliver()
        for path, known in shown.items():
            if known:
                for lines in known.ranges or (None,):
                    context.seen.show(self.bounds.in_worktree(path), known.text, lines)
        return records

    async def _read_mentions(self, mentions: list[Mention], context: ToolContext) -> list[SentToModel]:
        meant: dict[MentionCandidate, Mention] = {}
        for mention in mentions[:_MOST_LOOKED_UP]:
            candidate = self._meaning_of(mention, context.files)
            if candidate:
                meant[candidate] = mention
        if len(meant) > MOST_MENTIONS:
            self.task.announce(Notice(f"Only the first {MOST_MENTIONS} mentions were attached."))

        room = context.budget
        records = []
        for candidate, mention in list(meant.items())[:MOST_MENTIONS]:
            name = one_line(candidate.name, 1000)
            try:
                if room < _LEAST_ROOM:
                    raise ToolError("The attachments before it took all the room.")
                result = await self.gate.run(self._prepare(mention, candidate, replace(context, budget=room)))
            except ToolError as error:
                self.task.announce(Notice(f"Did not attach {name}. {error.reason}"))
                continue
            result = await with_fitted_images(result)
            room -= len(result.text)
            blocks: tuple[Text | Image, ...] = (_tagged(name, result.text), *result.images)
            records.append(SentToModel(blocks, keep=True, about="" if mention.url else candidate.name))
        return records

    async def _selection(self, selection: Selection, room: int) -> SentToModel:
        files = self.task.workspace.files
        name = files.label(files.resolve(selection.path))
        text = await self._shortened(
            selection.text.rstrip("\r\n"), f"the selection in {one_line(name)}", room
        )
        tag = (
            f'<selection name="{one_line(name, 1000)}" lines="{selection.first_line}-{selection.last_line}">'
        )
        block = Text(f"{tag}\n{text or '(an empty line)'}\n</selection>")
        return SentToModel((block,), keep=True, about=name)

    async def _shortened(self, text: str, name: str, room: int) -> str:
        text = await asyncio.to_thread(self.task.redactor.hide, text)
        if tokens_in(text) > room:
            warning = f"The model's window is too small for {name}: its middle was left out."
            self.task.announce(Notice(warning, topic="left_out"))
        return within(text, room)

    def _meaning_of(self, mention: Mention, files: Files) -> MentionCandidate | None:
        """Choose among the ways to read a mention, or return None if it seems to name nothing."""
        if mention.url:
            return MentionCandidate(mention.url)
        if _PROBLEMS in mention.candidates and self.task.workspace.original.editor.language_servers.available:
            return _PROBLEMS
        for candidate in mention.candidates:
            with contextlib.suppress(ToolError):
                path = files.resolve(candidate.name)
                if os.path.exists(path) or files.editor.buffer(path):
                    return candidate
        if mention.certain:
            return mention.candidates[0]
        for candidate in reversed(mention.candidates):
            if looks_like_a_path(candidate.name, files.root):
                return candidate
        return None

    def _prepare(self, mention: Mention, candidate: MentionCandidate, context: ToolContext) -> PreparedAction:
        if mention.url:
            return prepare_fetch(FetchProposal(mention.url, 0), self.gate, "", context, "mention")
        is_path = candidate is not _PROBLEMS

        async def perform(answer: ApprovalAnswer) -> ToolOutcome:
            if is_path:
                return await _read(candidate, context)
            # Only the project's own folder has language servers.
            diagnostics = Diagnostics(self.task.workspace.original.files, context.bounds.original)
            return ToolOutcome(diagnostics.everything(context.budget))

        paths = context.files.aliases(candidate.name) if is_path else ()
        name = context.files.label(paths[-1]) if paths else candidate.name
        if self.task.checkout:
            paths = tuple(map(self.bounds.in_worktree, paths))
        action = Action("read", f"Attach {one_line(name, 1000)}", paths, origin="mention")
        return PreparedAction(action, perform)


async def _read(candidate: MentionCandidate, context: ToolContext) -> ToolOutcome:
    """Read a file or list a folder, with the tool that the model would use."""
    path = context.files.resolve(candidate.name)
    arguments: dict[str, object]
    if os.path.isdir(path):
        tool = list_files
        arguments = {"path": str(path), "recursive": True}
    else:
        tool = read_file
        first_line, last_line = candidate.lines or (1, -1)
        arguments = {"path": str(path), "start_line": first_line, "end_line": last_line}
    result = await tool.run(tool.validate(arguments), context)
    assert isinstance(result, ToolOutcome)
    return result


def _tagged(name: str, text: str) -> Text:
    return Text(f'<attachment name="{name}">\n{text}\n</attachment>')
