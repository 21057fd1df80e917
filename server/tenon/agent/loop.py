"""The loop: replies and tool calls alternate until the model is done."""

import itertools

from tenon.agent.step import ask_model
from tenon.agent.turn import Turn
from tenon.config.settings import Settings
from tenon.context.refusals import Retreat, drop_turn
from tenon.core.events import Notice, Tally, TurnEnded
from tenon.core.messages import Text, ToolCall
from tenon.models.model import Overflow, Refused, Reply
from tenon.task.records import Sent
from tenon.text.display import count, one_line

SAME_FAILURES = 3
ANY_FAILURES = 8
_EMPTY = "Your reply was empty. Go on with the task, or give your answer."
_DECLINED = " This turn has left its context: reword the task, or try another model."
_GO_ON = "Your reply reached the output limit. Go on from where it stopped, and keep it shorter."


async def run_turn(turn: Turn) -> TurnEnded:
    task = turn.task
    failures: list[object] = []  # in a row
    turn.compactor.set_up()
    await turn.delivery.empty_inbox(turn.context())
    for step in itertools.count():
        if limit := _limit_reached(turn.settings, task.state.turn_tally, step):
            return TurnEnded("limit", error=f"Stopped {limit}. Continue the task to go on.")
        if turn.compactor.is_full():
            await turn.compactor.compact()
        reply, calls, prose = await _next_reply(turn, opening=step == 0)
        if reply.stop == "refusal":
            drop_turn(turn.compactor)
            return TurnEnded(
                "failed",
                error=f"The model declined to go on. {one_line(reply.explanation, 500)}".strip() + _DECLINED,
            )
        answer = await _run_calls(turn, calls, failures)
        if not calls and reply.stop == "length":
            failures.append(step)
            task.append(Sent((Text(_GO_ON),)))
        elif not (calls or prose):
            failures.append(_EMPTY)
            task.announce(Notice("The model's reply was empty."))
            task.append(Sent((Text(_EMPTY),)))
        elif (answer is not None or not calls) and not task.state.inbox:
            return TurnEnded("done", answer or prose)
        if reason := _stuck(failures):
            return TurnEnded(
                "limit", error=f"Stopped: {reason}. Continue the task with a hint, or try another model."
            )
    raise AssertionError("unreachable")


async def _next_reply(turn: Turn, *, opening: bool) -> tuple[Reply, tuple[ToolCall, ...], str]:
    overflows, retreat = itertools.count(1), Retreat(turn.compactor)
    while True:
        await _send_news(turn, opening=opening)
        try:
            return await ask_model(turn.task, turn.model, turn.settings, turn.window)
        except Overflow as overflow:
            await turn.compactor.recover_from(overflow, next(overflows))
        except Refused as refusal:
            retreat.after(refusal)


def _limit_reached(settings: Settings, spent: Tally, steps: int) -> str:
    if settings.max_cost and spent.cost and spent.cost >= settings.max_cost:
        return f"at ${spent.cost:.2f}, since max_cost is {settings.max_cost:g}"
    return f"after {count(steps, 'step')}" if steps == settings.max_steps else ""


async def _send_news(turn: Turn, *, opening: bool) -> None:
    task = turn.task
    while True:
        await turn.delivery.empty_inbox(turn.context())
        task.seen.deliver()
        if rules := await turn.rules.news(
            turn.window.budget, from_the_top=opening or not task.state.sections
        ):
            task.append(rules)
        if details := await turn.environment.details(turn.context(), opening=opening):
            task.append(details)
        task.seen.deliver()
        if not task.state.inbox:  # A message may have come during those waits.
            return
        opening = False


async def _run_calls(turn: Turn, calls: tuple[ToolCall, ...], failures: list[object]) -> str | None:
    """Gives the answer, if a call ended the turn and none failed."""
    failed, answer = False, None
    for call in calls:
        result = await turn.pipeline.run(call, turn.context(), after_failure=failed)
        if result.is_error:
            failed, answer = True, None
            failures += [] if result.blameless else [(call.name, call.arguments)]
        else:
            failures.clear()
            answer = answer if result.answer is None else result.answer
    return answer


def _stuck(failures: list[object]) -> str:
    if len(failures) >= SAME_FAILURES and all(one == failures[-1] for one in failures[-SAME_FAILURES:]):
        what = "the reply was empty" if failures[-1] is _EMPTY else "the same call failed"
        return f"{what} {SAME_FAILURES} times in a row"
    return f"{len(failures)} calls failed in a row" if len(failures) >= ANY_FAILURES else ""
