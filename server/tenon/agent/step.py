"""One request to the model, in either tool format."""

import secrets
from dataclasses import replace

from tenon.agent.turn import Turn
from tenon.core.events import CallStreaming, Event, Said, StepStarted, Thought
from tenon.core.messages import Block, Text, ToolCall
from tenon.models.model import CUT_OFF, Reply, Request
from tenon.models.retries import with_retries
from tenon.models.xml.format import XmlParser
from tenon.task.records import Received
from tenon.task.spending import account_for

_PROGRESS_EVERY = 1000  # characters


class _Stream:
    """Shows a reply as it comes, without its XML calls, and remembers what was shown."""

    def __init__(self, turn: Turn, parser: XmlParser | None) -> None:
        self._task = turn.task
        self.parser = parser
        self._shown: list[tuple[type[Said | Thought], list[str]]] = []
        self._progress: tuple[str, int] | None = None

    def take(self, event: Event) -> None:
        if self.parser is None or not isinstance(event, Said):
            self._show(event)
            return
        for piece in self.parser.feed(event.text):
            self._show(piece)
        if (call := self.parser.open_call) and (
            progress := (call[0], call[1] // _PROGRESS_EVERY)
        ) != self._progress:
            self._progress = progress
            self._task.emit(CallStreaming(*call))

    def finish(self) -> None:
        for piece in self.parser.finish() if self.parser else ():
            self._show(piece)

    def so_far(self) -> list[Event]:
        return [kind(text) for kind, pieces in self._shown if (text := "".join(pieces)).strip()]

    def keep(self) -> str:
        """Logs what was shown, and gives the prose."""
        for event in self.so_far():
            self._task.append(event)
        return "".join(piece for kind, pieces in self._shown if kind is Said for piece in pieces).strip()

    def _show(self, event: Event) -> None:
        if isinstance(event, Said | Thought):
            if not self._shown or self._shown[-1][0] is not type(event):
                self._shown.append((type(event), []))
            self._shown[-1][1].append(event.text)
        self._task.emit(event)


async def ask_model(turn: Turn) -> tuple[Reply, tuple[ToolCall, ...], str]:
    """Logs the model's next reply. Gives it, its calls and its prose."""
    task, setup = turn.task, turn.task.state.setup
    assert setup
    native = setup.tool_format == "native"
    request = Request(setup.system, tuple(task.state.messages), setup.tools if native else ())

    async def attempt() -> tuple[Reply, _Stream]:
        task.emit(StepStarted())
        stream = _Stream(turn, None if native else XmlParser(setup.tools))
        task.streaming = stream.so_far
        try:
            return await turn.model.reply(request, stream.take), stream
        finally:
            task.streaming = list

    reply, stream = await with_retries(attempt, task.emit)
    stream.finish()
    record = Received(_sendable(turn, reply), reply.usage, _xml_calls(stream.parser, reply))
    account_for(turn, reply)
    prose = stream.keep()
    task.append(record)
    return reply, record.calls, prose


def _sendable(turn: Turn, reply: Reply) -> tuple[Block, ...]:
    """Without what a service would refuse to be sent back: blank text, and a call id used twice."""
    blocks, used = [], turn.task.state.call_ids
    for block in reply.blocks:
        if isinstance(block, ToolCall):
            if not block.id or block.id in used:
                block = replace(block, id=_new_id())
            used.add(block.id)
        if not isinstance(block, Text) or block.text.strip():
            blocks.append(block)
    return tuple(blocks)


def _xml_calls(parser: XmlParser | None, reply: Reply) -> tuple[ToolCall, ...]:
    calls = [
        ToolCall(_new_id(), call.name, call.arguments, call.fault)
        for call in (parser.calls if parser else ())
    ]
    # What looks like the end of a cut-off write may be part of the file.
    if (
        reply.stop == "length"
        and calls
        and (calls[-1].fault or {"content", "diff"} & calls[-1].arguments.keys())
    ):
        calls[-1] = replace(calls[-1], fault=CUT_OFF)
    return tuple(calls)


def _new_id() -> str:
    return f"call_{secrets.token_hex(6)}"
