"""Starts the context afresh when it no longer fits, with what the model needs to go on."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tenon.agent.turn import Turn
from tenon.context.transcript import transcript
from tenon.core.errors import TenonError
from tenon.core.events import Notice, StepStarted
from tenon.core.messages import Block, Image, Message, Text, ToolCall, ToolResult
from tenon.models.model import Overflow, Request
from tenon.models.retries import with_retries
from tenon.models.tokens import tokens_of, within
from tenon.task.records import Sent, WindowLearnt
from tenon.task.seen import SeenText
from tenon.task.spending import account_for

FULL = 0.8  # of the window

# Shares of the window. What is carried over must leave room for the work to go on.
_FOR_WORDS = 0.2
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


def is_full(turn: Turn) -> bool:
    state = turn.task.state
    replies = sum(message.role == "assistant" for message in state.messages[:5])
    # A context that has only just begun would come out no smaller.
    return state.tokens > turn.window * (FULL if replies > 1 else 1 if replies else float("inf"))


async def recover_from(turn: Turn, overflow: Overflow, times: int) -> None:
    """`times` counts the refusals in a row, from 1."""
    if times > _MOST_SQUEEZES:
        raise TenonError(f"{overflow} Even a fresh context does not fit. Give the model a larger window.")
    known = overflow.window or int(min(turn.window, turn.task.state.tokens) * 0.75)
    # A service that refuses what should fit counts more tokens than Tenon does.
    window = known if known < turn.window else int(turn.window * 0.75)
    turn.task.append(WindowLearnt(turn.model.name, max(window, 1024)))
    await compact(turn, summarise=times == 1)


async def compact(turn: Turn, *, summarise: bool = True) -> None:
    task, state, window = turn.task, turn.task.state, turn.window
    task.announce(Notice("The context is nearly full: compacting it.", "info"))
    newest, sights = _newest(turn)
    summary = state.setup.summary if state.setup else ""
    if summarise and any(message.role == "assistant" for message in state.messages):
        summary = await _summary(turn) or "\n".join([summary, *map(_call_line, _calls(state.messages))])
    summary = within(summary.strip(), int(window * _FOR_SUMMARY))
    sections = {
        "user_messages": "\n".join(f"<message>\n{text}\n</message>" for text in _words(state.words, window)),
        "your_notes": summary,
        "todos": within(state.todos, int(window * _FOR_SUMMARY)),
    }
    parts = [f"<{tag}>\n{body}\n</{tag}>" for tag, body in sections.items() if body]
    opening = "The earlier conversation was cleared to make room. Read a file again before you rewrite it."
    carried = (Text("\n\n".join([opening, *parts])),)
    task.append(replace(turn.fresh_setup(carried), summary=summary))
    for block in newest:
        task.append(Sent((block,), keep=True))
    for sight_path, sight in sights.items():
        task.seen.show(sight_path, sight.text)


async def _summary(turn: Turn) -> str:
    """Empty if the model gives none."""
    record = transcript(turn.task.state.messages, int(turn.window * _FOR_TRANSCRIPT))
    message = Message("user", (Text(f"<record>\n{record}\n</record>\n\n{_ASK}"),))
    most = min(int(turn.window * _FOR_SUMMARY), _LONGEST_SUMMARY)
    request = Request(_SUMMARISER, (message,), max_tokens=most, quick=True)
    turn.task.emit(StepStarted())
    try:
        reply = await with_retries(lambda: turn.model.reply(request, lambda _: None), turn.task.emit)
    except Overflow:
        return ""
    account_for(turn, reply)
    return "".join(block.text for block in reply.blocks if isinstance(block, Text)).strip()


def _words(words: Sequence[str], window: int) -> list[str]:
    """All of them if they fit. Otherwise the longest are cut first."""
    room, sizes = int(window * _FOR_WORDS), sorted(tokens_of([Text(text)]) for text in words)
    share = _fair_share(sizes, room)
    return [within(text, share) for text in words]


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The most that any one may have, if the smaller ones stay whole. `sizes` is sorted."""
    for position, size in enumerate(sizes):
        share = room // (len(sizes) - position)
        if size > share:
            return max(share, 20)
        room -= size
    return max(sizes, default=0)


def _newest(turn: Turn) -> tuple[list[Block], dict[Path, SeenText]]:
    """The results and attachments that the model has not answered yet, and the files that they show whole."""
    task, state = turn.task, turn.task.state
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
    room = int(turn.window * _FOR_NEWEST)
    images = images[: room // 2 // tokens_of([Image("", "")])]
    share = _fair_share(sorted(tokens_of([Text(text)]) for _, text in items), room - tokens_of(images))

    blocks: list[Block] = []
    sights = {}
    for call, text in items:
        kept = within(text, share)
        blocks.append(Text(f"[Your latest call: {_call_line(call)}]\n{kept}" if call else kept))
        if call and call.name == "read_file" and kept == text and (path := state.path_of(call)):
            sight = task.seen.arriving(path)
            if (
                sight
                and sight.whole
                and sight.text
                and len(text) > len(sight.text)
                and call.arguments.keys() == {"path"}
            ):
                sights[path] = sight
    return [*blocks, *images], sights


def _calls(messages: Sequence[Message]) -> Iterator[ToolCall]:
    return (block for message in messages for block in message.blocks if isinstance(block, ToolCall))


def _call_line(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)[:200]}"
