"""One request to the model, in either tool format."""

import asyncio
import contextlib
import secrets
from dataclasses import replace

from tenon.config.settings import Settings
from tenon.core.errors import TenonError
from tenon.core.events import (
    CallStreaming,
    Emit,
    Event,
    Notice,
    Retrying,
    StepStarted,
    TextDelta,
    ThinkingDelta,
)
from tenon.core.messages import Block, Text, Thinking, ToolCall, ToolSpec, Usage
from tenon.models.model import CUT_OFF, CUT_OFF_ADVICE, Model, ModelReply, ModelRequest
from tenon.models.retries import with_retries
from tenon.models.xml.calls import VERBATIM
from tenon.models.xml.format import XmlParser
from tenon.task.context_window import ContextWindow
from tenon.task.records import ReceivedFromModel, SentToModel
from tenon.task.task import Task
from tenon.task.usage import record_usage
from tenon.tools.catalogue import accepted_tools

_PROGRESS_EVERY = 1000  # characters
_STOPPED = "[Your reply was stopped here. The user has seen it up to this point, and none of its calls ran.]"


class _Stream:
    """Shows a reply as it comes, without its XML calls, and remembers what was shown."""

    def __init__(self, task: Task, parser: XmlParser | None, *, silent: bool = False) -> None:
        self._task = task
        self._emit: Emit = (lambda event: None) if silent else task.emit
        self.parser = parser
        self._shown: list[tuple[type[TextDelta | ThinkingDelta], list[str]]] = []
        self._progress: tuple[str, int] | None = None

    def take(self, event: Event) -> None:
        self._task.workspace.secrets.scan_ahead()
        if isinstance(event, Notice):
            self._task.announce(event)
            return
        if isinstance(event, Retrying):
            self._shown.clear()
        if self.parser is None or not isinstance(event, TextDelta):
            self._show(event)
            return
        for piece in self.parser.feed(event.text):
            self._show(piece)
        if self.parser.open_call:
            self._show_progress(*self.parser.open_call)

    def finish(self) -> None:
        if self.parser:
            for piece in self.parser.finish():
                self._show(piece)

    def so_far(self) -> list[Event]:
        joined = [kind("".join(pieces)) for kind, pieces in self._shown]
        return [event for event in joined if event.text.strip()]

    def keep(self) -> str:
        """Log what was shown, and return the prose."""
        for event in self.so_far():
            self._task.append(event)
        prose = ["".join(pieces) for kind, pieces in self._shown if kind is TextDelta]
        return "".join(prose).strip()

    def _show_progress(self, tool: str, characters: int) -> None:
        progress = (tool, characters // _PROGRESS_EVERY)
        if progress != self._progress:
            self._progress = progress
            self._emit(CallStreaming(tool, characters))

    def _show(self, event: Event) -> None:
        if isinstance(event, TextDelta | ThinkingDelta):
            if not self._shown or self._shown[-1][0] is not type(event):
                self._shown.append((type(event), []))
            self._shown[-1][1].append(event.text)
        self._emit(event)


async def ask_model(
    task: Task, model: Model, settings: Settings, window: ContextWindow
) -> tuple[ModelReply, tuple[ToolCall, ...], str]:
    """Get and log the model's next reply. Return it, with its tool calls and its prose."""
    setup = task.state.context.setup
    assert setup
    native = setup.tool_format == "native"
    request = ModelRequest(setup.system, tuple(task.state.context.messages), setup.tools if native else ())

    def new_stream(*, silent: bool = False) -> _Stream:
        return _Stream(task, None if native else XmlParser(_xml_tools(task)), silent=silent)

    shown: _Stream | None = None

    async def attempt() -> tuple[ModelReply, _Stream]:
        nonlocal shown
        task.emit(StepStarted())
        stream = new_stream()
        shown = stream
        task.streaming = stream.so_far
        return await model.reply(request, stream.take), stream

    def take_back(retrying: Event) -> None:
        nonlocal shown
        shown = None
        task.streaming = list
        task.emit(retrying)

    try:
        reply, stream = await with_retries(attempt, take_back)
    except (TenonError, asyncio.CancelledError):
        if shown:
            _keep_stopped(task, shown)
        raise
    finally:
        task.streaming = list
    stream.finish()
    if reply.restated:
        stream = new_stream(silent=True)
        for block in reply.blocks:
            if isinstance(block, Text):
                stream.take(TextDelta(block.text))
            elif isinstance(block, Thinking):
                stream.take(ThinkingDelta(block.text))
        stream.finish()
    record = ReceivedFromModel(
        _sendable(reply, task.state.call_ids), reply.usage, _xml_calls(stream.parser, reply)
    )
    record_usage(task, settings, window, reply)
    prose = stream.keep()
    task.append(record)
    if record.calls:
        await task.workspace.secrets.refresh()
    return reply, record.calls, prose


def _keep_stopped(task: Task, stream: _Stream) -> None:
    """Log the start of a reply that was stopped, since the user has read it and may refer to it."""
    with contextlib.suppress(TenonError):  # An unwritable log must not hide why the reply stopped.
        prose = stream.keep()
        if prose:
            task.append(ReceivedFromModel((Text(prose),), Usage()))
            task.append(SentToModel((Text(_STOPPED),)))


def _sendable(reply: ModelReply, earlier_ids: set[str]) -> tuple[Block, ...]:
    """Return the blocks without what a service would refuse later: blank text, and a call id used twice."""
    blocks = []
    used = set(earlier_ids)
    for block in reply.blocks:
        if isinstance(block, ToolCall):
            if not block.id or block.id in used:
                block = replace(block, id=_new_id())
            used.add(block.id)
        if not isinstance(block, Text) or block.text.strip():
            blocks.append(block)
    return tuple(blocks)


def _xml_tools(task: Task) -> list[ToolSpec]:
    return [ToolSpec(name, "") for name in accepted_tools(task)]


def _xml_calls(parser: XmlParser | None, reply: ModelReply) -> tuple[ToolCall, ...]:
    if parser is None:
        return ()
    calls = [
        ToolCall(_new_id(), call.name, call.arguments, call.fault, call.fault_advice) for call in parser.calls
    ]
    if reply.stop == "length" and calls:
        last = calls[-1]
        # What looks like the end of a cut-off write may be part of the file.
        if last.fault or any(name in last.arguments for name in VERBATIM):
            calls[-1] = replace(last, fault=CUT_OFF, fault_advice=CUT_OFF_ADVICE)
    return tuple(calls)


def _new_id() -> str:
    return f"call_{secrets.token_hex(6)}"
