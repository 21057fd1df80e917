"""Starts the context afresh when it no longer fits, with what the model needs to go on."""

import asyncio
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tenon.config.settings import Settings
from tenon.context.customizations.discovery import label
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.prompt import make_setup
from tenon.context.transcript import transcript
from tenon.core.errors import TenonError
from tenon.core.events import Notice, StepStarted
from tenon.core.messages import Block, Image, Message, Text, ToolCall, ToolResult
from tenon.models.model import ContextOverflowError, Model, ModelRequest, RequestRejectedError
from tenon.models.retries import with_retries
from tenon.models.tokens import fair_share, tokens_in, tokens_of, within
from tenon.task.context_window import ContextWindow
from tenon.task.records import ContextLimitLearnt, SentToModel
from tenon.task.seen_files import SeenText
from tenon.task.task import Task
from tenon.task.usage import account_for
from tenon.tools.catalogue import TOOLS
from tenon.tools.declaration import ToolFlag

FULL = 0.8  # of the window

# Shares of the window. What is carried over must leave room for the work to go on.
_FOR_WORDS = 0.2
_FOR_SKILLS = 0.08
_FOR_NEWEST = 0.25
_FOR_SUMMARY = 0.08
_FOR_TRANSCRIPT = 0.6
_LONGEST_SUMMARY = 4000  # tokens
_MOST_SQUEEZES = 4

_SUMMARISER = "You write handover notes for a coding agent whose memory is about to be cleared."
_ASK = (
    "Summarise this record of your work, so that you can go on without it. Give what is done, what you "
    "found, the files concerned with the details that matter, what failed and why, and the next step. "
    "The user's own messages are kept apart: do not repeat them. Reply with the summary alone."
)


@dataclass(frozen=True)
class Compactor:
    task: Task
    settings: Settings
    model: Model
    window: ContextWindow
    has_mcp: bool
    has_sandbox: bool
    library: CustomizationRegistry

    def set_up(self) -> None:
        """Begins a task's context, or begins it again if the fixed prompt no longer does."""
        state, settings = self.task.state, self.settings
        if state.setup is None:
            self.start_afresh(())
            return
        lacks_mcp = self.has_mcp and not any(
            ToolFlag.NEEDS_MCP_SERVERS in TOOLS[tool.name].flags
            for tool in state.setup.tools
            if tool.name in TOOLS
        )
        if lacks_mcp or (state.setup.provider, state.setup.tool_format) != (
            settings.provider,
            settings.tool_format,
        ):
            story = transcript(state.messages, self.window.tokens // 2)
            self.start_afresh((Text(f"<earlier_conversation>\n{story}\n</earlier_conversation>"),))

    def is_full(self) -> bool:
        state = self.task.state
        replies = sum(message.role == "assistant" for message in state.messages[:5])
        # A context that has only just begun would come out no smaller.
        return state.tokens > self.window.tokens * (FULL if replies > 1 else 1 if replies else float("inf"))

    async def recover_from(self, overflow: ContextOverflowError, times: int) -> None:
        """`times` counts the refusals in a row, from 1."""
        if times > _MOST_SQUEEZES:
            raise TenonError(f"{overflow} Even a fresh context does not fit. Give the model a larger window.")
        known = overflow.window or int(min(self.window.tokens, self.task.state.tokens) * 0.75)
        # A service that refuses what should fit counts more tokens than Tenon does.
        window = known if known < self.window.tokens else int(self.window.tokens * 0.75)
        self.task.append(ContextLimitLearnt(self.model.name, max(window, 1024)))
        await self.compact(summarise=times == 1)

    async def compact(self, *, summarise: bool = True, focus: str | None = None) -> None:
        """`focus` is set if the user asked for it, and may say what to keep."""
        task, state, window = self.task, self.task.state, self.window.tokens
        why = "The context is nearly full: compacting it." if focus is None else "Compacting the context."
        task.announce(Notice(why, "info", topic="compaction"))
        newest, shown = _newest(task, window)
        summary = state.setup.summary if state.setup else ""
        if summarise and any(message.role == "assistant" for message in state.messages):
            summary = await self._summary(focus) or "\n".join(
                [summary, *map(_call_line, _calls(state.messages))]
            )
        summary = within(summary.strip(), int(window * _FOR_SUMMARY))
        words = _words(state.words_as_sent(task.redactor.hide), window)
        sections = {
            "user_messages": "\n".join(f"<message>\n{text}\n</message>" for text in words),
            "skills_in_use": self._skills_in_use(),
            "your_notes": summary,
            "todos": within(state.todos, int(window * _FOR_SUMMARY)),
        }
        parts = [f"<{tag}>\n{body}\n</{tag}>" for tag, body in sections.items() if body]
        opening = (
            "The earlier conversation was cleared to make room. Read a file again before you rewrite it."
        )
        carried = (Text("\n\n".join([opening, *parts])),)
        self.start_afresh(carried, summary)
        for block in newest:
            task.append(SentToModel((block,), keep=True))
        for path, seen in shown.items():
            task.seen.show(path, seen.text)

    async def on_request(self, focus: str) -> None:
        state, before = self.task.state, self.task.state.tokens
        if not any(message.role == "assistant" for message in state.messages):
            self.task.announce(Notice("There is nothing to compact yet.", "info"))
            return
        await self.compact(focus=focus)
        self.task.announce(
            Notice(f"The context went from about {before:,} tokens to {state.tokens:,}.", "info")
        )

    def _skills_in_use(self) -> str:
        """Return the text of the skills that the model has read, which it may still be following."""
        touched = self.task.state.touched
        skills = [skill for skill in self.library.skills.values() if self._is_among(skill.path, touched)]
        texts = [self.task.redactor.hide(skill.body) for skill in skills]
        share = fair_share(map(tokens_in, texts), int(self.window.tokens * _FOR_SKILLS))
        names = (label(skill.path, self.library.root) for skill in skills)
        return "\n\n".join(
            f"# From {name}\n{within(text, share)}" for name, text in zip(names, texts, strict=True)
        )

    def _is_among(self, path: Path, touched: Collection[Path]) -> bool:
        named = self.task.state.path_named(label(path, self.library.root))
        return any(spelling in touched for spelling in (path, named, Path(os.path.realpath(path))))

    async def _summary(self, focus: str | None) -> str:
        """Empty if the model gives none."""
        record = transcript(self.task.state.messages, int(self.window.tokens * _FOR_TRANSCRIPT))
        wish = f" The user wants this kept above all: {focus}" if focus else ""
        text = f"<record>\n{record}\n</record>\n\n{_ASK}{wish}"
        message = Message("user", (Text(await asyncio.to_thread(self.task.redactor.hide, text)),))
        most = min(int(self.window.tokens * _FOR_SUMMARY), _LONGEST_SUMMARY)
        request = ModelRequest(_SUMMARISER, (message,), max_tokens=most, quick=True)
        self.task.emit(StepStarted())
        try:
            reply = await with_retries(lambda: self.model.reply(request, lambda _: None), self.task.emit)
        except (ContextOverflowError, RequestRejectedError):
            return ""
        account_for(self.task, self.settings, self.window, reply)
        return "".join(block.text for block in reply.blocks if isinstance(block, Text)).strip()

    def start_afresh(
        self, carried: tuple[Block, ...], summary: str = "", cause: Literal["", "trial", "declined"] = ""
    ) -> None:
        setup = make_setup(
            self.settings,
            self.window.tokens,
            has_mcp=self.has_mcp,
            has_sandbox=self.has_sandbox,
            has_language_servers=self.task.workspace.files.language_servers.available,
            role=self.task.role,
        )
        self.task.append(replace(setup, carried=carried, summary=summary, cause=cause))


def _words(words: Sequence[str], window: int) -> list[str]:
    """All of them if they fit. Otherwise the longest are cut first."""
    share = fair_share((tokens_of([Text(text)]) for text in words), int(window * _FOR_WORDS))
    return [within(text, share) for text in words]


def _newest(task: Task, window: int) -> tuple[list[Block], dict[Path, SeenText]]:
    """The results and attachments that the model has not answered yet, and the files that they show whole."""
    state = task.state
    calls = {call.id: call for call in state.last_reply.calls} if state.last_reply else {}
    items: list[tuple[ToolCall | None, str]] = []
    images: list[Image] = []
    for sent in state.unanswered:
        for block in sent.blocks:
            if isinstance(block, Image):
                images.append(block)
            elif isinstance(block, Text | ToolResult):
                images += block.images if isinstance(block, ToolResult) else ()
                failed = "Error: " if isinstance(block, ToolResult) and block.is_error else ""
                items.append((calls.get(sent.answers), failed + block.text))
    room = int(window * _FOR_NEWEST)
    images = images[: room // 2 // tokens_of([Image("", "")])]
    share = fair_share((tokens_of([Text(text)]) for _, text in items), room - tokens_of(images))

    blocks: list[Block] = []
    shown = {}
    for call, text in items:
        kept = within(text, share)
        blocks.append(Text(f"[Your latest call: {_call_line(call)}]\n{kept}" if call else kept))
        if call and _reads_a_file(call) and kept == text and (path := state.path_of(call)):
            seen = task.seen.arriving(path)
            if (
                seen
                and seen.whole
                and seen.text
                and len(text) > len(seen.text)
                and call.arguments.keys() == {"path"}
            ):
                shown[path] = seen
    return [*blocks, *images], shown


def _reads_a_file(call: ToolCall) -> bool:
    return call.name in TOOLS and TOOLS[call.name].kind == "read"


def _calls(messages: Sequence[Message]) -> Iterator[ToolCall]:
    return (block for message in messages for block in message.blocks if isinstance(block, ToolCall))


def _call_line(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)[:200]}"
