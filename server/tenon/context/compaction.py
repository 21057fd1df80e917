"""Makes room when the context no longer fits, and keeps what the model needs to go on."""

import asyncio
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tenon.config.settings import Settings
from tenon.context.customizations.discovery import label
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.old_results import drop_old_results
from tenon.context.prompt import make_setup
from tenon.context.transcript import earlier_conversation, transcript
from tenon.core.errors import TenonError
from tenon.core.events import Notice, StepStarted
from tenon.core.messages import Block, Image, Message, Text, ToolCall, ToolResult
from tenon.models.edit_formats import EDIT_TOOLS, edit_tool_for
from tenon.models.model import ContextOverflowError, Model, ModelRequest, RequestRejectedError
from tenon.models.retries import with_retries
from tenon.models.tokens import fair_share, tokens_in, tokens_of, within
from tenon.task.context_window import ContextWindow
from tenon.task.records import ContextLimitLearnt, ContextReset, SentToModel
from tenon.task.seen_files import SeenText
from tenon.task.task import Task
from tenon.task.usage import record_usage
from tenon.tools.catalogue import TOOLS, edit_tool_among
from tenon.tools.declaration import ToolFlag

_FULL = 0.8  # of the window

# Shares of the window. What is carried over must leave room for the work to go on.
_FOR_USER_MESSAGES = 0.2
_FOR_SKILLS = 0.08
_FOR_UNANSWERED = 0.25
_FOR_SUMMARY = 0.08
_FOR_TRANSCRIPT = 0.6
_LONGEST_SUMMARY = 4000  # tokens
_MOST_OVERFLOWS = 4  # in a row

_SUMMARY_SYSTEM_PROMPT = "You write handover notes for a coding agent whose memory is about to be cleared."
_SUMMARY_REQUEST = (
    "Summarise this record of your work, so that you can go on without it. Give what is done, what you "
    "found, the files concerned with the details that matter, what failed and why, and the next step. "
    "The user's own messages are kept apart: do not repeat them. Reply with the summary alone."
)
_CLEARED = "The earlier conversation was cleared to make room. Read a file again before you rewrite it."


@dataclass(frozen=True)
class Compactor:
    task: Task
    settings: Settings
    model: Model
    window: ContextWindow
    has_mcp: bool
    has_sandbox: bool
    customizations: CustomizationRegistry

    def set_up(self) -> None:
        """Begin a task's context, or begin it again if its fixed prompt no longer suits the settings."""
        context = self.task.state.context
        setup = context.setup
        if setup is None:
            self.reset_context(())
            return
        lacks_mcp_tools = self.has_mcp and not any(_is_mcp_tool(tool.name) for tool in setup.tools)
        has_other_provider = setup.provider != self.settings.provider
        has_other_format = setup.tool_format != self.settings.tool_format
        if lacks_mcp_tools or has_other_provider or has_other_format or self._needs_other_edit_tool(setup):
            history = transcript(context.messages, self.window.tokens // 2)
            self.reset_context((Text(earlier_conversation(history)),))

    def is_full(self) -> bool:
        context = self.task.state.context
        replies = sum(message.role == "assistant" for message in context.messages[:5])
        # A context that has only just begun would come out no smaller.
        if replies == 0:
            return False
        if replies == 1:
            return context.tokens > self.window.tokens
        return context.tokens > self.window.tokens * _FULL

    async def make_room(self) -> None:
        """Drop old results, or summarise if that would free too little."""
        if not await drop_old_results(self.task, self.window.tokens):
            await self.compact()

    async def recover_from(self, overflow: ContextOverflowError, times: int) -> None:
        """Learn a smaller window from the refusal, and compact. `times` counts refusals in a row, from 1."""
        if times > _MOST_OVERFLOWS:
            problem = f"{overflow} Even a fresh context does not fit. Give the model a larger window."
            raise TenonError(problem).with_fixes("choose_model", "open_settings", "continue")
        window = overflow.window or int(min(self.window.tokens, self.task.state.context.tokens) * 0.75)
        if window >= self.window.tokens:
            # A service that refuses what should fit counts more tokens than Tenon does.
            window = int(self.window.tokens * 0.75)
        self.task.append(ContextLimitLearnt(self.model.name, max(window, 1024)))
        await self.compact(summarise=times == 1)

    async def compact(self, *, summarise: bool = True, focus: str | None = None) -> None:
        """Replace the context by a summary. `focus` is set if the user asked, and may say what to keep."""
        task = self.task
        state = task.state
        window = self.window.tokens
        notice = "The context is nearly full: compacting it." if focus is None else "Compacting the context."
        task.announce(Notice(notice, "info", topic="compaction"))
        unanswered, shown_files = _unanswered_blocks(task, window)
        summary = state.context.setup.summary if state.context.setup else ""
        if summarise and self._has_replies():
            new_summary = await self._ask_for_summary(focus)
            # Without one, the list of calls at least says what was tried.
            calls = map(_call_line, _calls(state.context.messages))
            summary = new_summary or "\n".join([summary, *calls])
        summary = within(summary.strip(), int(window * _FOR_SUMMARY))
        user_messages = _fit_user_messages(state.user_messages_as_sent(task.redactor.hide), window)
        sections = {
            "user_messages": "\n".join(f"<message>\n{text}\n</message>" for text in user_messages),
            "skills_in_use": self._skills_in_use(),
            "your_notes": summary,
            "todos": within(state.conversation.todos, int(window * _FOR_SUMMARY)),
        }
        parts = [f"<{tag}>\n{body}\n</{tag}>" for tag, body in sections.items() if body]
        carried = Text("\n\n".join([_CLEARED, *parts]))
        self.reset_context((carried,), summary)
        for block in unanswered:
            task.append(SentToModel((block,), keep=True))
        for path, seen in shown_files.items():
            task.seen.show(path, seen.text)

    async def on_request(self, focus: str) -> None:
        """Compact because the user asked for it, and tell them the result."""
        if not self._has_replies():
            self.task.announce(Notice("There is nothing to compact yet.", "info"))
            return
        before = self.task.state.context.tokens
        await self.compact(focus=focus)
        after = self.task.state.context.tokens
        self.task.announce(Notice(f"The context went from about {before:,} tokens to {after:,}.", "info"))

    def reset_context(
        self, carried: tuple[Block, ...], summary: str = "", cause: Literal["", "trial", "declined"] = ""
    ) -> None:
        setup = make_setup(
            self.settings,
            self.window.tokens,
            model=self.model.name,
            has_mcp=self.has_mcp,
            has_sandbox=self.has_sandbox,
            has_language_servers=self.task.workspace.files.language_servers.available,
            role=self.task.role,
        )
        self.task.append(replace(setup, carried=carried, summary=summary, cause=cause))

    def _needs_other_edit_tool(self, setup: ContextReset) -> bool:
        offered = edit_tool_among(setup.tools)
        if not offered or offered == edit_tool_for(self.settings, self.model.name):
            return False
        if offered != EDIT_TOOLS["blocks"] or self.settings.edit_format != "auto":
            return True
        # Every model can use blocks, so one that began with them keeps its context and its cache.
        usage = self.task.state.conversation.last_usage
        return usage is not None and usage.model not in ("", self.model.name)

    def _has_replies(self) -> bool:
        return any(message.role == "assistant" for message in self.task.state.context.messages)

    def _skills_in_use(self) -> str:
        """Return the text of the skills that the model has read, which it may still be following."""
        skills = [skill for skill in self.customizations.skills.values() if self._was_touched(skill.path)]
        texts = [self.task.redactor.hide(skill.body) for skill in skills]
        share = fair_share(map(tokens_in, texts), int(self.window.tokens * _FOR_SKILLS))
        parts = []
        for skill, text in zip(skills, texts, strict=True):
            name = label(skill.path, self.customizations.root)
            parts.append(f"# From {name}\n{within(text, share)}")
        return "\n\n".join(parts)

    def _was_touched(self, path: Path) -> bool:
        state = self.task.state
        as_labelled = state.path_named(label(path, self.customizations.root))
        spellings = (path, as_labelled, Path(os.path.realpath(path)))
        return any(spelling in state.conversation.touched for spelling in spellings)

    async def _ask_for_summary(self, focus: str | None) -> str:
        """Return the model's summary of the context, or nothing if it gives none."""
        record = transcript(self.task.state.context.messages, int(self.window.tokens * _FOR_TRANSCRIPT))
        text = f"<record>\n{record}\n</record>\n\n{_SUMMARY_REQUEST}"
        if focus:
            text += f" The user wants this kept above all: {focus}"
        redacted_text = await asyncio.to_thread(self.task.redactor.hide, text)
        message = Message("user", (Text(redacted_text),))
        max_tokens = min(int(self.window.tokens * _FOR_SUMMARY), _LONGEST_SUMMARY)
        request = ModelRequest(_SUMMARY_SYSTEM_PROMPT, (message,), max_tokens=max_tokens, quick=True)
        self.task.emit(StepStarted())
        try:
            reply = await with_retries(lambda: self.model.reply(request, lambda _: None), self.task.emit)
        except (ContextOverflowError, RequestRejectedError):
            return ""
        record_usage(self.task, self.settings, self.window, reply)
        return "".join(block.text for block in reply.blocks if isinstance(block, Text)).strip()


def _fit_user_messages(messages: Sequence[str], window: int) -> list[str]:
    """Return the messages whole if they fit. Otherwise the longest are cut first."""
    sizes = (tokens_of([Text(text)]) for text in messages)
    share = fair_share(sizes, int(window * _FOR_USER_MESSAGES))
    return [within(text, share) for text in messages]


def _unanswered_blocks(task: Task, window: int) -> tuple[list[Block], dict[Path, SeenText]]:
    """Return the results and attachments that the model has yet to answer, and the files they show whole."""
    context = task.state.context
    calls = {call.id: call for call in context.last_reply.calls} if context.last_reply else {}
    texts: list[tuple[ToolCall | None, str]] = []  # each with the call whose result it is
    images: list[Image] = []
    for sent in context.unanswered:
        call = calls.get(sent.answers)
        for block in sent.blocks:
            match block:
                case Image():
                    images.append(block)
                case Text():
                    texts.append((call, block.text))
                case ToolResult():
                    images += block.images
                    texts.append((call, f"Error: {block.text}" if block.is_error else block.text))
    room = int(window * _FOR_UNANSWERED)
    tokens_per_image = tokens_of([Image("", "")])
    images = images[: room // 2 // tokens_per_image]
    share = fair_share((tokens_of([Text(text)]) for _, text in texts), room - tokens_of(images))

    blocks: list[Block] = []
    shown_files = {}
    for call, text in texts:
        kept = within(text, share)
        if call is None:
            blocks.append(Text(kept))
            continue
        blocks.append(Text(f"[Your latest call: {_call_line(call)}]\n{kept}"))
        path = task.state.path_of(call)
        if path and kept == text and _reads_a_whole_file(call):
            seen = task.seen.after_next_request(path)
            if seen and seen.whole and seen.text and len(text) > len(seen.text):
                shown_files[path] = seen
    return [*blocks, *images], shown_files


def _reads_a_whole_file(call: ToolCall) -> bool:
    return call.name in TOOLS and TOOLS[call.name].kind == "read" and call.arguments.keys() == {"path"}


def _is_mcp_tool(name: str) -> bool:
    return name in TOOLS and ToolFlag.NEEDS_MCP_SERVERS in TOOLS[name].flags


def _calls(messages: Sequence[Message]) -> Iterator[ToolCall]:
    for message in messages:
        yield from (block for block in message.blocks if isinstance(block, ToolCall))


def _call_line(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)[:200]}"
