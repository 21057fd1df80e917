"""Has the model draft a commit's message, in one small request with no tools."""

import asyncio
import re

from tenon.agent.commit.recording import CommitPlan
from tenon.core.errors import TenonError
from tenon.core.messages import Message, Text
from tenon.models.model import Model, ModelReply, ModelRequest
from tenon.models.retries import with_retries
from tenon.models.tokens import fair_share, tokens_in, within
from tenon.task.task import Task
from tenon.text.display import printable
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.patch import describe_change
from tenon.workspace.workspace import Workspace

_SYSTEM_PROMPT = (
    "Write the git commit message for the diff. Follow the style of the recent messages: their language, "
    "prefixes, length and use of a body. The request tells why the change was made, but describe only what "
    "the diff holds. Reply with the message alone."
)
_EXAMPLES = 10
_MOST_FILES_SHOWN = 50
# These are in tokens.
_LONGEST_EXAMPLE = 100
_LONGEST_REQUEST = 500
_LONGEST_DIFF = 6000
_LONGEST_MESSAGE = 600
_FENCED = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)


async def ask_for_message(
    task: Task, workspace: Workspace, plan: CommitPlan, model: Model, window: int
) -> ModelReply:
    examples = await plan.repository.recent_messages(_EXAMPLES)
    diffs = await _diffs(plan, Bounds(workspace.root))
    await workspace.secrets.refresh()
    hide = workspace.secrets.redactor.hide

    def compose() -> str:
        hidden_diffs = [hide(diff) for diff in diffs]
        share = fair_share(map(tokens_in, hidden_diffs), min(_LONGEST_DIFF, window // 3))
        request = "\n\n".join(task.state.conversation.user_messages)
        sections = {
            "recent_messages": "\n---\n".join(within(hide(text), _LONGEST_EXAMPLE) for text in examples),
            "request": within(hide(request), _LONGEST_REQUEST),
            "diff": "\n".join(within(diff, share) for diff in hidden_diffs),
        }
        return "\n\n".join(f"<{tag}>\n{body}\n</{tag}>" for tag, body in sections.items() if body)

    message = Message("user", (Text(await asyncio.to_thread(compose)),))
    request = ModelRequest(_SYSTEM_PROMPT, (message,), max_tokens=_LONGEST_MESSAGE, quick=True)
    return await with_retries(lambda: model.reply(request, lambda _: None), lambda _: None)


def message_in(reply: ModelReply) -> str:
    text = "".join(block.text for block in reply.blocks if isinstance(block, Text)).strip()
    if not text or reply.stop != "end":
        raise TenonError("The model gave no whole message.")
    return printable(_FENCED.sub(r"\1", text))


async def _diffs(plan: CommitPlan, bounds: Bounds) -> list[str]:
    repository = plan.repository
    committed = await repository.committed(plan.parent)
    names = list(plan.entries)
    diffs = []
    for name in names[:_MOST_FILES_SHOWN]:
        if bounds.is_secret(repository.top / name):
            diffs.append(f"The secret file {name} changed.")
            continue
        before = await repository.read(name, committed.get(name))
        after = await repository.read(name, plan.entries[name])
        diffs.append(await asyncio.to_thread(describe_change, name, before, after))
    if names[_MOST_FILES_SHOWN:]:
        diffs.append(f"These changed too: {', '.join(names[_MOST_FILES_SHOWN:])}")
    return diffs
