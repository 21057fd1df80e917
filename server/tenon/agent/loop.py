"""The loop: replies and tool calls alternate until the model is done."""

import itertools
from dataclasses import replace

from tenon.agent.environment import Environment
from tenon.agent.pipeline import run_call
from tenon.agent.prompt import make_setup
from tenon.agent.records import Sent
from tenon.agent.step import ask_model
from tenon.agent.transcript import transcript
from tenon.agent.turn import Turn
from tenon.core.events import Notice, TurnEnded, UserSaid
from tenon.core.messages import Text, ToolCall
from tenon.core.text import count

SAME_FAILURES = 3
ANY_FAILURES = 8
_GO_ON = "Your reply reached the output limit. Go on from where it stopped, and keep it shorter."
_TOO_EARLY = "An earlier call in this reply failed. Look at its result before you finish."


async def run_turn(turn: Turn) -> TurnEnded:
    task, environment = turn.task, Environment(turn)
    failures: list[object] = []  # in a row
    _open(turn)
    for step in itertools.count():
        if step == turn.settings.max_steps:
            return TurnEnded(
                "limit", error=f"Stopped after {count(step, 'step')}. Continue the task to go on."
            )
        await _send_news(turn, environment, opening=step == 0)
        reply, calls, prose = await ask_model(turn)

        turn.answer = None
        await _run_calls(turn, calls, failures)
        if reply.stop == "refusal":
            return TurnEnded(
                "failed", error="The model declined to go on. Reword the task, or try another model."
            )
        if not calls and reply.stop == "length":
            failures.append(step)
            task.append(Sent((Text(_GO_ON),)))
        elif (turn.answer is not None or not calls) and not task.inbox:
            if not (turn.answer or prose):
                task.announce(Notice("The model ended its turn without an answer."))
            return TurnEnded("done", turn.answer or prose)
        if reason := _stuck(failures):
            return TurnEnded(
                "limit", error=f"Stopped: {reason}. Continue the task with a hint, or try another model."
            )
    raise AssertionError("unreachable")


def _open(turn: Turn) -> None:
    task, settings = turn.task, turn.settings
    state = task.state
    if state.setup is None:
        task.append(make_setup(settings))
    elif (state.setup.provider, state.setup.tool_format) != (settings.provider, settings.tool_format):
        earlier = Text(f"<earlier_conversation>\n{transcript(state.messages)}\n</earlier_conversation>")
        task.append(make_setup(settings, (earlier,)))
    task.append(Sent((Text(f"<task>\n{turn.order.prompt}\n</task>"),)))


async def _send_news(turn: Turn, environment: Environment, *, opening: bool) -> None:
    task = turn.task
    task.seen.deliver()
    if details := await environment.details(opening=opening):
        task.append(details)
    send_inbox(turn)
    task.seen.deliver()
    task.keep_sights()


def send_inbox(turn: Turn) -> None:
    task = turn.task
    while task.inbox:
        task.append(Sent((Text(f"<user_message>\n{task.inbox[0]}\n</user_message>"),)))
        task.append(UserSaid(task.inbox.pop(0)))


async def _run_calls(turn: Turn, calls: tuple[ToolCall, ...], failures: list[object]) -> None:
    failed = False
    for call in calls:
        if failed and call.name == "attempt_completion":
            await run_call(turn, replace(call, fault=_TOO_EARLY))
            continue
        result = await run_call(turn, call)
        turn.task.keep_sights()
        if not result.is_error:
            failures.clear()
            continue
        failed, turn.answer = True, None
        if not result.rejected:
            failures.append((call.name, call.arguments))


def _stuck(failures: list[object]) -> str:
    if len(failures) >= SAME_FAILURES and all(one == failures[-1] for one in failures[-SAME_FAILURES:]):
        return f"the same call failed {SAME_FAILURES} times in a row"
    return f"{len(failures)} calls failed in a row" if len(failures) >= ANY_FAILURES else ""
