"""What goes to the model with a user's message: the files, folders and pages that it mentions."""

import os

from tenon.agent.turn import Turn
from tenon.context.mentions import Mention, Reading, find_mentions
from tenon.core.approvals import Approval
from tenon.core.errors import ToolError
from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.policy.gate import permit
from tenon.task.records import Sent
from tenon.text.display import one_line
from tenon.tools.declaration import Context
from tenon.tools.list_files import list_files
from tenon.tools.proposals import Result
from tenon.tools.read_file import read_file
from tenon.workspace.readers.web import page_text

MOST_MENTIONS = 50
_PROBLEMS = Reading("problems")


async def attach_mentions(turn: Turn, message: str) -> None:
    task, room = turn.task, turn.budget
    mentions = [(one, reading) for one in find_mentions(message)[:1000] if (reading := _meant(turn, one))]
    if len(mentions) > MOST_MENTIONS:
        task.announce(Notice(f"Only the first {MOST_MENTIONS} mentions were attached."))
    for mention, reading in list({reading: (one, reading) for one, reading in mentions}.values())[
        :MOST_MENTIONS
    ]:
        name = one_line(reading.name, 1000)
        try:
            if room < 1000:
                raise ToolError("The attachments before it took all the room.")
            if mention.url:
                result = Result(await page_text(mention.url, room))
            elif reading is _PROBLEMS:
                result = Result(turn.problems.everything(room))
            else:
                result = await _read(turn, reading, room)
        except ToolError as error:
            task.announce(Notice(f"Did not attach {name}. {str(error).partition('. ')[0].rstrip('.')}."))
            continue
        room -= len(result.text)
        text = Text(f'<attachment name="{name}">\n{result.text}\n</attachment>')
        task.append(Sent((text, *result.images), keep=True, about="" if mention.url else reading.name))


def _meant(turn: Turn, mention: Mention) -> Reading | None:
    if mention.url:
        return Reading(mention.url)
    if _PROBLEMS in mention.readings and turn.workspace.editor.has_plugin:
        return _PROBLEMS
    root = turn.workspace.root
    for reading in mention.readings:
        path = root / os.path.expanduser(reading.name)
        if os.path.exists(path) or turn.workspace.editor.buffer(path):
            return reading
    return mention.readings[0] if mention.certain else None


async def _read(turn: Turn, reading: Reading, room: int) -> Result:
    files = turn.workspace.files
    path = files.resolve(reading.name)
    if turn.bounds.is_secret(path) or turn.bounds.is_secret(files.entry(reading.name)):
        raise ToolError("It is a secret file.")
    if not turn.bounds.contains(path):
        name = one_line(files.label(path), 1000)
        await permit(
            turn, Approval("", "read", f"Attach {name}", (f"{name} is outside the workspace.",)), insist=True
        )
    if os.path.isdir(path):
        tool, arguments = list_files, dict[str, object](recursive=True)
    else:
        tool, arguments = read_file, dict(zip(("start_line", "end_line"), reading.lines or (), strict=False))
    context = Context(files, turn.bounds, turn.task.seen, room)
    result = await tool.run(tool.validate({"path": str(path), **arguments}), context)
    assert isinstance(result, Result)
    return result
