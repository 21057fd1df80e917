"""The loop: replies and tool calls alternate until the model is done."""

import itertools
from dataclasses import replace

from tenon.agent.attachments import attach_mentions
from tenon.agent.pipeline import run_call
from tenon.agent.step import ask_model
from tenon.agent.turn import Turn
from tenon.context.compaction import compact, is_full, recover_from
from tenon.context.environment import Environment
from tenon.context.rules import Rules
from tenon.context.transcript import transcript
from tenon.core.events import Notice, TurnEnded, UserSaid
from tenon.core.messages import Text, ToolCall
from tenon.models.model import Overflow
from tenon.models.tokens import within
from tenon.task.records import Sent
from tenon.text.display import count

SAME_FAILURES = 3
ANY_FAILURES = 8
_GO_ON = "Your reply reached the output limit. Go on from where it stopped, and keep it shorter."
_TOO_EARLY = "An earlier call in this reply failed. Look at its result before you finish."


async def run_turn(turn: Turn) -> TurnEnded:
    task, environment, rules = turn.task, Environment(turn), Rules(turn)
    failures: list[object] = []  # in a row
    await _open(turn)
    for step in itertools.count():
        if limit := _limit_reached(turn, step):
            return TurnEnded("limit", error=f"Stopped {limit}. Continue the task to go on.")
        if is_full(turn):
            await compact(turn)
        for refusals in itertools.count(1):
            await _send_news(turn, environment, rules, opening=step == 0)
            try:
                reply, calls, prose = await ask_model(turn)
                break
            except Overflow as overflow:
                await recover_from(turn, overflow, refusals)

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


async def _open(turn: Turn) -> None:
    task, settings, order = turn.task, turn.settings, turn.order
    state = task.state
    if state.setup is None:
        task.append(turn.fresh_setup())
    elif (state.setup.provider, state.setup.tool_format) != (settings.provider, settings.tool_format):
        story = transcript(state.messages, turn.window // 2)
        task.append(turn.fresh_setup((Text(f"<earlier_conversation>\n{story}\n</earlier_conversation>"),)))
    expanded = await turn.mcp.expand_prompt(order.prompt)
    task.append(Sent((Text(f"<task>\n{expanded or order.prompt}\n</task>"),), keep=bool(expanded)))
    # What an editor says of a secret file may quote it.
    context = "" if order.selection and turn.bounds.is_secret(order.selection.path) else order.context
    if extras := (*([Text(within(context, turn.window // 4))] if context else ()), *order.images):
        about = turn.workspace.files.label(order.selection.path) if order.selection else ""
        task.append(Sent(extras, keep=True, about=about))
    await attach_mentions(turn, order.prompt)


def _limit_reached(turn: Turn, steps: int) -> str:
    cost, most = turn.task.state.turn_tally.cost, turn.settings.max_cost
    if most and cost and cost >= most:
        return f"at ${cost:.2f}, since max_cost is {most:g}"
    return f"after {count(steps, 'step')}" if steps == turn.settings.max_steps else ""


async def _send_news(turn: Turn, environment: Environment, rules: Rules, *, opening: bool) -> None:
    task = turn.task
    for message in list(task.inbox):
        await attach_mentions(turn, message)
    task.seen.deliver()
    if standing := await rules.news(from_the_top=opening or not task.state.sections):
        task.append(standing)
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
