"""Gives the model the messages in a task's inbox, with what they carry and what they mention."""

import re
from dataclasses import dataclass

from tenon.agent.code_review.reviewer import CodeReviewer
from tenon.agent.messages.attachments import AttachmentReader
from tenon.agent.messages.remember import remember_in_turn, rule_in
from tenon.context.compaction import Compactor
from tenon.context.customizations.commands import NAME, expand
from tenon.context.customizations.discovery import CustomizationFile
from tenon.context.customizations.registry import CustomizationRegistry, is_shipped
from tenon.context.customizations.rule_files import imports_of
from tenon.context.mentions import Mention, MentionCandidate, find_mentions
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Notice
from tenon.core.messages import Image, Text
from tenon.mcp.hub import McpHub
from tenon.models.tokens import tokens_in
from tenon.policy.hooks.hooks import Hooks, MessageBlocked
from tenon.task.context_window import ContextWindow
from tenon.task.drafts import returned
from tenon.task.records import MessageAccepted, MessageDelivered, SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.declaration import ToolContext

_COMPACT = re.compile(r"\s*/compact(?!\S)(.*)", re.DOTALL)
_TAGS = {"task": "task", "addition": "user_message"}


@dataclass(frozen=True)
class MessageDelivery:
    task: Task
    attachments: AttachmentReader
    mcp: McpHub
    window: ContextWindow
    customizations: CustomizationRegistry
    hooks: Hooks
    compactor: Compactor
    reviewer: CodeReviewer

    async def empty_inbox(self, context: ToolContext) -> bool:
        """Deliver every waiting message, oldest first. Return whether the model got anything."""
        has_news = False
        while self.task.state.inbox:
            accepted = self.task.state.inbox[0]
            is_typed = accepted.role != "answer" and not self.task.role
            compact_command = _COMPACT.fullmatch(accepted.message.text) if is_typed else None
            file = self._command_file(accepted.message.text) if is_typed else None
            rule = await rule_in(accepted.message.text, self.task) if is_typed else None
            if self._was_withdrawn(accepted):
                continue
            if rule:
                self.task.append(MessageDelivered(blocked=True))
                await remember_in_turn(self.task, rule)
            elif compact_command:
                self.task.append(MessageDelivered(blocked=True))
                await self.compactor.on_request(compact_command[1].strip())
            elif file and file.name == "review" and is_shipped(file):
                await self._review(accepted, file, context)
            elif await self._deliver(accepted, context):
                has_news = True
        return has_news

    async def _deliver(self, accepted: MessageAccepted, context: ToolContext) -> bool:
        task = self.task
        if accepted.role == "addition":
            task.seen.deliver()  # A rewind to this message keeps the files that the calls before it showed.
        try:
            words = await self._words(accepted)
        except TenonError as error:
            if not self._was_withdrawn(accepted):
                self._give_up_on(accepted, error)
            return False
        typed = "" if task.role else accepted.message.text  # A subagent's job is a model's words.
        mentions = [*find_mentions(typed), *self._mentions_in_command_file(typed)]
        if mentions or accepted.message.attachments:
            await task.workspace.secrets.refresh()
        mentioned = await self.attachments.mentioned(mentions, context)
        attached = await self.attachments.attached(accepted.message.attachments)
        if self._was_withdrawn(accepted):
            return False
        # With no wait from here on, a cancelled turn leaves the message either whole or in the inbox.
        for record in (*words, *attached, *mentioned):
            task.append(record)
        task.append(MessageDelivered())
        return True

    async def _review(self, accepted: MessageAccepted, file: CustomizationFile, context: ToolContext) -> None:
        """Carry out `/review`. The task's model gets only the findings, with its next message."""
        message = accepted.message
        branch = _arguments_of(message.text)
        try:
            from_hooks = await self.hooks.on_message(message.text)
            job = await self.reviewer.prepare(branch, file.body, message.attachments, context)
        except TenonError as error:
            if not self._was_withdrawn(accepted):
                self._give_up_on(accepted, error)
            return
        if self._was_withdrawn(accepted):
            return
        for record in from_hooks:
            self.task.append(record)
        self.task.append(MessageDelivered(blocked=True))
        await self.reviewer.run(job, context)

    def _give_up_on(self, accepted: MessageAccepted, error: TenonError) -> None:
        """Take a message out of the inbox, where it would fail every later turn too, and give it back."""
        task = self.task
        task.append(MessageDelivered(blocked=isinstance(error, MessageBlocked)))
        if not task.is_subagent:
            task.emit(returned(accepted.message, task.workspace.files))
        if accepted.role == "task" and not task.state.inbox:
            raise error.with_fixes()  # What helps is to change the message, which is back in the input.
        task.announce(Notice(f"`{one_line(accepted.message.text, 40)}` did not reach the model. {error}"))

    def _was_withdrawn(self, accepted: MessageAccepted) -> bool:
        inbox = self.task.state.inbox
        return not inbox or inbox[0] is not accepted

    async def _words(self, accepted: MessageAccepted) -> list[SentToModel]:
        if accepted.role == "answer":  # The question's result holds them.
            return []
        text = accepted.message.text
        size = tokens_in(text)
        if size > self.window.tokens:
            raise UsageError(
                f"The message has about {size:,} tokens, and the model's window {self.window.tokens:,}. "
                "Put the text in a file and name that."
            )
        from_hooks = await self.hooks.on_message(text)
        expanded, images = await self._expand_command(text)
        tag = _TAGS[accepted.role]
        block = Text(f"<{tag}>\n{expanded or text}\n</{tag}>")
        attached = await self.attachments.attached(images)
        return [SentToModel((block,), stands_for=text if expanded else ""), *attached, *from_hooks]

    async def _expand_command(self, text: str) -> tuple[str, tuple[Image, ...]]:
        """Return the text and images that a slash command from a file or an MCP server stands for."""
        if self.task.role:
            return "", ()
        file = self._command_file(text)
        if file:
            return expand(file, _arguments_of(text), self.task.workspace.root), ()
        prompt = await self.mcp.expand_prompt(text)
        if prompt is None:
            return "", ()
        for remark in prompt.left_out:
            self.task.warn_once(f"The model does not get all of this prompt. {one_line(remark)}.")
        return prompt.text, prompt.images

    def _command_file(self, text: str) -> CustomizationFile | None:
        typed = NAME.match(text.strip())
        return self.customizations.slash_command(typed[1]) if typed else None

    def _mentions_in_command_file(self, text: str) -> list[Mention]:
        """Return the files that a command's file names. The user did not type it, so no page is fetched."""
        file = self._command_file(text)
        if file is None:
            return []
        paths = imports_of(file, file.body, self.customizations.root)
        return [Mention(candidates=(MentionCandidate(str(path)),)) for path in paths]


def _arguments_of(text: str) -> str:
    command = text.split()[0]
    return text.strip().removeprefix(command).strip()
