"""The commands of `workspace/executeCommand`. Each takes one object."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, get_type_hints

from lsprotocol import types
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from tenon.agent.turn import UserMessage
from tenon.core.approvals import Answer, Decision
from tenon.core.editor import Selection
from tenon.core.errors import UsageError
from tenon.core.events import Mode, to_wire
from tenon.core.messages import Image
from tenon.lsp.session import Session
from tenon.task.undo import UndoReport

Handler = Callable[[Session, Any], Awaitable[Any]]


class Argument(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, alias_generator=to_camel)


class Position(Argument):
    line: int
    character: int

    def lsp(self) -> types.Position:
        return types.Position(
            line=min(max(self.line, 0), 2**31 - 1), character=min(max(self.character, 0), 2**31 - 1)
        )


class Range(Argument):
    start: Position
    end: Position


class OfTask(Argument):
    task_id: str | None = None


class Picture(Argument):
    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    data: str = Field(min_length=1, max_length=5_000_000, pattern=r"^[A-Za-z0-9+/]*=*$")


class TaskArgument(OfTask):
    prompt: str
    uri: str | None = None
    range: Range | None = None
    mode: Mode | None = None
    context: str = ""
    show: bool = False
    images: tuple[Picture, ...] = Field((), max_length=20)


class OpenArgument(OfTask):
    uri: str | None = None
    new: bool = False


class SendArgument(Argument):
    uri: str
    mode: Mode = "act"


class UndoArgument(OfTask):
    all: bool = False


class StopArgument(OfTask):
    id: int | None = None


class AnswerArgument(Argument):
    id: str
    decision: Decision | None = None
    reason: str = ""
    hunks: tuple[int, ...] | None = None
    text: str | None = None


async def task(session: Session, argument: TaskArgument) -> Any:
    selection = _selection(session, argument)
    agent = await (
        session.agent_of(argument.task_id) if argument.task_id else session.agent_for(argument.uri)
    )
    images = tuple(Image(picture.media_type, picture.data) for picture in argument.images)
    task_id = argument.task_id
    if argument.show and not session.client.has_plugin:
        task_id = (agent.task(task_id) if task_id else agent.reserve()).id
        await session.pages.show(agent, task_id)
    order = UserMessage(argument.prompt, task_id, argument.mode or "act", selection, images, argument.context)
    return {"taskId": agent.start(order)}


async def open_(session: Session, argument: OpenArgument) -> Any:
    agent = await (session.agent_for(argument.uri) if argument.new else session.agent_of(argument.task_id))
    fresh = argument.new or not (argument.task_id or session.newest_task or agent.shelf.logs())
    chosen = agent.reserve() if fresh else agent.task(argument.task_id or session.newest_task)
    return {"taskId": chosen.id, "uri": (await session.pages.show(agent, chosen.id)).as_uri()}


async def send(session: Session, argument: SendArgument) -> Any:
    document = session.editor.documents.get(argument.uri)
    if not (document and document.is_task):
        raise UsageError("That is not an open task document. `tenon.open` opens one.")
    return {
        "taskId": await session.pages.send(
            await session.agent_for(argument.uri), document.path, argument.mode
        )
    }


async def cancel(session: Session, argument: OfTask) -> Any:
    return {"cancelled": session.cancel(argument.task_id)}


async def stop(session: Session, argument: StopArgument) -> Any:
    agent = await session.agent_of(argument.task_id)
    return {"stopped": await agent.task(argument.task_id).stop_commands(argument.id)}


async def undo(session: Session, argument: UndoArgument) -> Any:
    agent = await session.agent_of(argument.task_id)
    return _rewound(session, await agent.undo(argument.task_id, everything=argument.all))


async def redo(session: Session, argument: OfTask) -> Any:
    agent = await session.agent_of(argument.task_id)
    return _rewound(session, await agent.redo(argument.task_id))


async def answer(session: Session, argument: AnswerArgument) -> Any:
    if argument.decision:
        given = Answer(argument.decision, argument.reason, argument.hunks)
        return {"accepted": session.desk.answer(argument.id, given)}
    if argument.text is None:
        raise UsageError("tenon.answer needs a `decision` for an approval, or a `text` for a question.")
    return {"accepted": session.desk.reply(argument.id, argument.text)}


HANDLERS: dict[str, Handler] = {
    f"tenon.{handler.__name__.rstrip('_')}": handler
    for handler in (task, open_, send, cancel, stop, undo, redo, answer)
}


async def execute(session: Session, name: str, handler: Handler, arguments: tuple[Any, ...]) -> Any:
    given = (arguments[0] if arguments else None) or {}
    if name == "tenon.task" and isinstance(given, str):  # as Helix's command line sends it
        given = {"prompt": " ".join(map(str, arguments))}
    try:
        argument = get_type_hints(handler)["argument"].model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "its argument"
        raise UsageError(f"{name} takes one object. Fix {place}: {problem['msg']}.") from None
    return await handler(session, argument)


def _selection(session: Session, argument: TaskArgument) -> Selection | None:
    document = session.editor.documents.get(argument.uri or "")
    if not (document and argument.range):
        return None
    start, end = sorted((argument.range.start.lsp(), argument.range.end.lsp()))
    text = document.text[document.offset(start) : document.offset(end)]
    last = end.line if end.character == 0 and end.line > start.line else end.line + 1
    return Selection(document.path, start.line + 1, last, text) if text else None


def _rewound(session: Session, rewound: UndoReport) -> Any:
    if not session.client.has_plugin:
        session.client.show(
            rewound.message, types.MessageType.Info if rewound.complete else types.MessageType.Warning
        )
    return to_wire(rewound)
