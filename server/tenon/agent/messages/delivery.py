"""Gives the model the messages in a task's inbox, with what they carry and what they mention."""

import asyncio
import contextlib
import os
import re
from dataclasses import dataclass, replace

from tenon.context.compaction import Compactor
from tenon.context.customizations.commands import NAME, expand
from tenon.context.customizations.discovery import CustomizationFile
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.customizations.rule_files import imports_of
from tenon.context.mentions import Mention, MentionCandidate, find_mentions, looks_like_a_path
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import MessageReturned, Notice
from tenon.core.messages import Image, Text
from tenon.core.results import ToolOutcome
from tenon.core.user_message import Attachment, Selection, TextAttachment
from tenon.mcp.hub import McpHub
from tenon.models.images import fitted, with_fitted_images
from tenon.models.tokens import tokens_in, within
from tenon.policy.action import Action, PreparedAction
from tenon.policy.gate import PermissionGate
from tenon.policy.hooks.hooks import Hooks, MessageBlocked
from tenon.task.context_window import ContextWindow
from tenon.task.records import MessageAccepted, MessageDelivered, SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.actions.web_fetch import prepare_fetch
from tenon.tools.declaration import ToolContext
from tenon.tools.list_files import list_files
from tenon.tools.proposals import FetchProposal
from tenon.tools.read_file import read_file
from tenon.workspace.diagnostics import Diagnostics

MOST_MENTIONS = 50
_PROBLEMS = MentionCandidate("problems")
_COMPACT = re.compile(r"\s*/compact(?!\S)(.*)", re.DOTALL)
_TAGS = {"task": "task", "addition": "user_message"}


@dataclass(frozen=True)
class MessageDelivery:
    task: Task
    gate: PermissionGate
    mcp: McpHub
    diagnostics: Diagnostics
    window: ContextWindow
    library: CustomizationRegistry
    hooks: Hooks
    compactor: Compactor

    async def empty_inbox(self, context: ToolContext) -> bool:
        """Whether the model got anything."""
        task, has_news = self.task, False
        while task.state.inbox:
            accepted = task.state.inbox[0]
            if (
                accepted.role != "answer"
                and not task.role
                and (asked := _COMPACT.fullmatch(accepted.message.text))
            ):
                task.append(MessageDelivered(blocked=True))
                await self.compactor.on_request(asked[1].strip())
                continue
            try:
                words = await self._words(accepted)
            except TenonError as error:
                if self._was_withdrawn(accepted):
                    continue
                task.append(
                    MessageDelivered(blocked=isinstance(error, MessageBlocked))
                )  # It would fail every later turn too.
                if accepted.role == "task" and not task.state.inbox:
                    if isinstance(error, UsageError):
                        task.emit(MessageReturned(accepted.message.text))
                    raise
                task.announce(
                    Notice(f"`{one_line(accepted.message.text, 40)}` did not reach the model. {error}")
                )
                continue
            typed = "" if task.role else accepted.message.text  # A subagent's job is a model's words.
            mentions = [*find_mentions(typed), *self._in_command_file(typed)]
            if mentions or accepted.message.attachments:
                await task.workspace.secrets.refresh()
            mentioned = await self._mentioned(mentions, context)
            attached = await self._attached(accepted.message.attachments)
            if self._was_withdrawn(accepted):
                continue
            # With no wait from here on, a cancelled turn leaves the message either whole or in the inbox.
            for record in (*words, *attached, *mentioned):
                task.append(record)
            task.append(MessageDelivered())
            has_news = True
        return has_news

    def _was_withdrawn(self, accepted: MessageAccepted) -> bool:
        return not any(one is accepted for one in self.task.state.inbox[:1])

    async def _words(self, accepted: MessageAccepted) -> list[SentToModel]:
        if accepted.role == "answer":  # The question's result holds them.
            return []
        text, tag = accepted.message.text, _TAGS[accepted.role]
        if (size := tokens_in(text)) > self.window.tokens:
            raise UsageError(
                f"The message has about {size:,} tokens, and the model's window {self.window.tokens:,}. "
                "Put the text in a file and name that."
            )
        from_hooks, expanded = await self.hooks.on_message(text), await self._expanded(text)
        block = Text(f"<{tag}>\n{expanded or text}\n</{tag}>")
        return [SentToModel((block,), stands_for=text if expanded else ""), *from_hooks]

    async def _expanded(self, text: str) -> str | None:
        """What a slash command stands for."""
        if self.task.role:
            return None
        if file := self._command_file(text):
            return expand(file, text.strip()[len(text.split()[0]) :].strip(), self.library.root)
        return await self.mcp.expand_prompt(text)

    def _command_file(self, text: str) -> CustomizationFile | None:
        typed = NAME.match(text.strip())
        return self.library.slash_command(typed[1]) if typed else None

    def _in_command_file(self, text: str) -> list[Mention]:
        """The files that it names. It is not the user's own words, so no page is fetched for it."""
        file = self._command_file(text)
        return (
            [
                Mention(readings=(MentionCandidate(str(path)),))
                for path in imports_of(file, file.body, self.library.root)
            ]
            if file
            else []
        )

    async def _attached(self, attachments: tuple[Attachment, ...]) -> list[SentToModel]:
        files, records = self.task.workspace.files, []
        room = self.window.tokens // 4 // max(sum(not isinstance(one, Image) for one in attachments), 1)

        async def shortened(text: str, name: str) -> str:
            text = await asyncio.to_thread(self.task.redactor.hide, text)
            if tokens_in(text) > room:
                self.task.announce(
                    Notice(
                        f"The model's window is too small for {name}: its middle was left out.",
                        topic="left_out",
                    )
                )
            return within(text, room)

        for attachment in attachments:
            match attachment:
                case Selection(path, first, last, text):
                    name = files.label(files.resolve(path))
                    shown = (
                        await shortened(text.rstrip("\r\n"), f"the selection in {one_line(name)}")
                        or "(an empty line)"
                    )
                    tag = f'<selection name="{one_line(name, 1000)}" lines="{first}-{last}">'
                    records.append(
                        SentToModel((Text(f"{tag}\n{shown}\n</selection>"),), keep=True, about=name)
                    )
                case TextAttachment(text, name):
                    shown = await shortened(text, name or "the context")
                    records.append(
                        SentToModel((_attachment(name, shown) if name else Text(shown),), keep=True)
                    )
                case Image():
                    if image := await asyncio.to_thread(fitted, attachment):
                        records.append(SentToModel((image,), keep=True))
                    else:
                        self.task.announce(Notice("Did not attach an image. It is damaged or too large."))
        return records

    async def _mentioned(self, found: list[Mention], context: ToolContext) -> list[SentToModel]:
        task, room, records = self.task, context.budget, []
        mentions = {reading: one for one in found[:1000] if (reading := self._meant(one))}
        if len(mentions) > MOST_MENTIONS:
            task.announce(Notice(f"Only the first {MOST_MENTIONS} mentions were attached."))
        for reading, mention in list(mentions.items())[:MOST_MENTIONS]:
            name = one_line(reading.name, 1000)
            try:
                if room < 1000:
                    raise ToolError("The attachments before it took all the room.")
                result = await self.gate.run(self._prepare(mention, reading, replace(context, budget=room)))
            except ToolError as error:
                task.announce(Notice(f"Did not attach {name}. {error.reason}"))
                continue
            result = await with_fitted_images(result)
            room -= len(result.text)
            about = "" if mention.url else reading.name
            records.append(
                SentToModel((_attachment(name, result.text), *result.images), keep=True, about=about)
            )
        return records

    def _meant(self, mention: Mention) -> MentionCandidate | None:
        workspace = self.task.workspace
        if mention.url:
            return MentionCandidate(mention.url)
        if _PROBLEMS in mention.readings and workspace.files.language_servers.available:
            return _PROBLEMS
        for reading in mention.readings:
            with contextlib.suppress(ToolError):
                path = workspace.files.resolve(reading.name)
                if os.path.exists(path) or workspace.editor.buffer(path):
                    return reading
        if mention.certain:
            return mention.readings[0]
        paths = (one for one in reversed(mention.readings) if looks_like_a_path(one.name, workspace.root))
        return next(paths, None)

    def _prepare(self, mention: Mention, reading: MentionCandidate, context: ToolContext) -> PreparedAction:
        if mention.url:
            return prepare_fetch(FetchProposal(mention.url, 0), self.gate, "", context, "mention")
        is_path = reading is not _PROBLEMS

        async def perform(answer: ApprovalAnswer) -> ToolOutcome:
            if is_path:
                return await _read(reading, context)
            return ToolOutcome(self.diagnostics.everything(context.budget))

        paths = context.files.aliases(reading.name) if is_path else ()
        name = context.files.label(paths[-1]) if paths else reading.name
        return PreparedAction(
            Action("read", f"Attach {one_line(name, 1000)}", paths, origin="mention"), perform
        )


async def _read(reading: MentionCandidate, context: ToolContext) -> ToolOutcome:
    path = context.files.resolve(reading.name)
    if os.path.isdir(path):
        tool, arguments = list_files, dict[str, object](recursive=True)
    else:
        tool, arguments = (
            read_file,
            dict(zip(("start_line", "end_line"), reading.lines or (1, -1), strict=True)),
        )
    result = await tool.run(tool.validate({"path": str(path), **arguments}), context)
    assert isinstance(result, ToolOutcome)
    return result


def _attachment(name: str, text: str) -> Text:
    return Text(f'<attachment name="{name}">\n{text}\n</attachment>')
