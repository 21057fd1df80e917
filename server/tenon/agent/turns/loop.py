"""The loop: replies and tool calls alternate until the model is done."""

import itertools
import re

from tenon.agent.tool_calls.loop_detection import LoopDetector
from tenon.agent.tool_calls.scheduler import ToolCallScheduler
from tenon.agent.turns.anthropic_workspace import WorkspaceAskingModel
from tenon.agent.turns.step import ask_model
from tenon.agent.turns.turn import Turn
from tenon.config.settings import Settings
from tenon.context.refusal_fallback import RefusalFallback, drop_turn
from tenon.core.events import Notice, TextDelta, TurnEnded, UsageTotals
from tenon.core.messages import Text, ToolCall
from tenon.models.account_errors import AnthropicWorkspaceError
from tenon.models.model import ContextOverflowError, ModelReply, RequestRejectedError
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.display import count, one_line

_EMPTY = "Your reply was empty. Go on with the task, or give your answer."
_DECLINED = " This turn has left its context: reword the task, or try another model."
_CALL_AS_TEXT = re.compile(r"(?<!`)<tool_call>.*</tool_call>", re.DOTALL)
_NOT_RUN = (
    "The answer holds a tool call as text, which did not run. If the model meant to make it, "
    'have its server parse calls, or set `tool_format = "xml"`.'
)
_GO_ON = "Your reply reached the output limit. Go on from where it stopped, and keep it shorter."
_THINK_LESS = "Your thinking used up the output limit, and is lost. Think more briefly, and take one step."
_NO_ROOM_TO_THINK = (
    "Stopped: the model used its whole output limit for thinking. Lower `effort`, or raise "
    "`max_output_tokens` or the model's window, and continue the task."
)
_AFTER_COMMENTARY = "Go on with the task, or give your final answer."


async def run_turn(turn: Turn) -> TurnEnded:
    task = turn.task
    progress = LoopDetector()
    turn.compactor.set_up()
    if not await turn.delivery.empty_inbox(turn.context()):
        return TurnEnded("done")
    if task.state.mode == "act":
        task.workspace.watcher.record_ahead()
    cut_from: int | None = None  # where an answer began that the output limit has split, among the events
    for step in itertools.count():
        if turn.hooks.stopped:
            return TurnEnded("limit", error=turn.hooks.stopped)
        if limit := _limit_reached(turn.settings, task.owner.state.turn_tally, step):
            cause = f"Stopped {limit}."
            return TurnEnded("limit", error=f"{cause} Continue the task to go on.", cause=cause)
        if turn.compactor.is_full():
            await turn.compactor.compact()
        first_event = len(task.state.events) if cut_from is None else cut_from
        reply, calls, prose = await _next_reply(turn, opening=step == 0)
        if reply.stop == "refusal":
            drop_turn(turn.compactor)
            return TurnEnded(
                "failed",
                error=f"The model declined to go on. {one_line(reply.explanation, 500)}".strip() + _DECLINED,
                declined=True,
            )
        if reply.is_cut_while_thinking:
            task.append(SentToModel((Text(_THINK_LESS),)))
            if not reply.limit_raised:
                return TurnEnded("limit", error=_NO_ROOM_TO_THINK)
            task.announce(Notice("The model's thinking reached the output limit, so it gets a higher one."))
            continue
        answer = await ToolCallScheduler(turn.pipeline, turn.context(), progress).run(calls)
        if cut_from is not None and (answer is not None or not calls):
            prose = _said_since(task, cut_from)
            answer = None if answer is None else prose
        cut_from = None
        if not calls and reply.stop == "length":
            cut_from = first_event
            progress.note_cut_reply()
            task.append(SentToModel((Text(_GO_ON),)))
        elif not (calls or prose):
            progress.note_empty_reply()
            task.announce(Notice("The model's reply was empty."))
            task.append(SentToModel((Text(_EMPTY),)))
        elif reply.is_commentary and not calls:
            progress.note_commentary()
            task.append(SentToModel((Text(_AFTER_COMMENTARY),)))
        elif answer is not None or not calls:
            is_sent_back = not task.state.inbox and await turn.hooks.send_back(answer or prose)
            if turn.hooks.stopped:
                task.announce(Notice(turn.hooks.stopped))
            if not (await turn.delivery.empty_inbox(turn.context()) or is_sent_back):
                if _CALL_AS_TEXT.search(prose) and answer is None:
                    task.announce(Notice(_NOT_RUN))
                objection = turn.hooks.unsatisfied
                return TurnEnded("limit" if objection else "done", answer or prose, objection)
            progress.note_message()
        if task.state.inbox:
            progress.note_message()
        if reason := progress.why_stuck():
            cause = f"Stopped: {reason}."
            return TurnEnded(
                "limit", error=f"{cause} Continue the task with a hint, or try another model.", cause=cause
            )
    raise AssertionError("unreachable")


async def _next_reply(turn: Turn, *, opening: bool) -> tuple[ModelReply, tuple[ToolCall, ...], str]:
    overflows, retreat = itertools.count(1), RefusalFallback(turn.compactor)
    while True:
        await _send_news(turn, opening=opening)
        try:
            return await ask_model(turn.task, turn.model, turn.settings, turn.window)
        except ContextOverflowError as overflow:
            await turn.compactor.recover_from(overflow, next(overflows))
        except RequestRejectedError as refusal:
            retreat.after(refusal)
        except AnthropicWorkspaceError:
            if not (isinstance(turn.model, WorkspaceAskingModel) and await turn.model.ask_for_workspace()):
                raise


def _said_since(task: Task, first_event: int) -> str:
    return "".join(
        event.text for event in task.state.events[first_event:] if isinstance(event, TextDelta)
    ).strip()


def _limit_reached(settings: Settings, spent: UsageTotals, steps: int) -> str:
    if settings.max_cost and spent.cost and spent.cost >= settings.max_cost:
        return f"at ${spent.cost:.2f}, since max_cost is {settings.max_cost:g}"
    return f"after {count(steps, 'step')}" if steps == settings.max_steps else ""


async def _send_news(turn: Turn, *, opening: bool) -> None:
    task = turn.task
    while True:
        await turn.delivery.empty_inbox(turn.context())
        task.seen.deliver()
        from_the_top = opening or not task.state.sections
        await turn.hooks.start_context()
        if rules := await turn.rules.news(from_the_top=from_the_top):
            task.append(rules)
        if details := await turn.environment.details(turn.context(), opening=opening):
            task.append(details)
        task.seen.deliver()
        if not task.state.inbox:  # A message may have come during those waits.
            return
        opening = False
