"""The loop: replies and tool calls alternate until the model is done."""

import asyncio
import re

from tenon.agent.tool_calls.loop_detection import LoopDetector
from tenon.agent.tool_calls.scheduler import ToolCallScheduler
from tenon.agent.turns.anthropic_workspace import WorkspaceAskingModel
from tenon.agent.turns.step import ask_model
from tenon.agent.turns.turn import Turn
from tenon.context.refusal_fallback import RefusalFallback, drop_turn
from tenon.core.events import Notice, TextDelta, TurnEnded
from tenon.core.messages import Text, ToolCall
from tenon.models.account_errors import AnthropicWorkspaceError
from tenon.models.model import ContextOverflowError, ModelReply, RequestRejectedError
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.answer_schema import AnswerMismatchError, fitting_json
from tenon.text.display import count, one_line
from tenon.tools.actions.background_commands import tell_model_of_endings

_EMPTY = "Your reply was empty. Go on with the task, or give your answer."
_CONTINUE = "Continue the task to go on."
_CONTINUE_WITH_A_HINT = "Continue the task with a hint, or try another model."
_DECLINED = "This turn has left its context: reword the task, or try another model."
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
_FIT_THE_SCHEMA = "Your answer does not fit the JSON Schema. Give it again, whole, as JSON and nothing else."
_MOST_SCHEMA_RETRIES = 3


async def run_turn(turn: Turn) -> TurnEnded:
    turn.git.ask()
    try:
        return await _run_steps(turn)
    finally:
        turn.git.cancel()


async def _run_steps(turn: Turn) -> TurnEnded:
    turn.compactor.set_up()
    await turn.worktree_setup.begin(is_needed_now=turn.hooks.run_before_requests)
    has_message = await turn.delivery.empty_inbox(turn.context())
    if not has_message:
        return TurnEnded("done", turn.reviewer.findings)
    if turn.task.state.mode == "act" and not turn.task.checkout:
        turn.task.workspace.watcher.record_ahead()
    loop = _Loop(turn)
    while True:
        ending = loop.reason_to_stop() or await loop.step()
        if ending:
            return ending


class _Loop:
    """What is carried from one step of a turn to the next. A method returns an ending, or None to go on."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._task = turn.task
        self._detector = LoopDetector()
        self._steps_taken = 0
        self._schema_retries = 0
        # The output limit may split an answer over several replies. This is the index of its first event.
        self._split_answer_start: int | None = None

    def reason_to_stop(self) -> TurnEnded | None:
        settings = self._turn.settings
        cost = self._task.owner.state.turn_usage.cost
        if self._turn.hooks.stopped:
            return TurnEnded("limit", error=self._turn.hooks.stopped, fixes=("continue",))
        if settings.max_cost and cost and cost >= settings.max_cost:
            return _at_limit(f"Stopped at ${cost:.2f}, since max_cost is {settings.max_cost:g}.")
        if self._steps_taken == settings.max_steps:
            return _at_limit(f"Stopped after {count(self._steps_taken, 'step')}.")
        return None

    async def step(self) -> TurnEnded | None:
        """Get one reply from the model, and run its tool calls."""
        turn = self._turn
        if turn.compactor.is_full():
            await turn.compactor.make_room()
        first_event = len(self._task.state.events)
        reply, calls, prose = await _next_reply(turn, opening=self._steps_taken == 0)
        self._steps_taken += 1
        if reply.stop == "refusal":
            return self._after_refusal(reply)
        if reply.is_cut_while_thinking:
            return self._after_cut_thinking(reply)

        await turn.worktree_setup.finish()
        # Only a call of `attempt_completion` gives an answer here. Any other answer is the reply's prose.
        answer = await ToolCallScheduler(turn.pipeline, turn.context(), self._detector).run(calls)
        is_last_reply = answer is not None or not calls
        if is_last_reply and self._split_answer_start is not None:
            first_event = self._split_answer_start
            prose = _prose_since(self._task, first_event)
            if answer is not None:
                answer = prose
        self._split_answer_start = None

        if not calls and reply.stop == "length":
            self._split_answer_start = first_event
            self._detector.note_cut_reply()
            self._tell_model(_GO_ON)
        elif not calls and not prose:
            self._detector.note_empty_reply()
            self._task.announce(Notice("The model's reply was empty."))
            self._tell_model(_EMPTY)
        elif not calls and reply.is_commentary:
            self._detector.note_commentary()
            self._tell_model(_AFTER_COMMENTARY)
        elif is_last_reply:
            ending = await self._try_to_finish(answer, prose)
            if ending:
                return ending
        return self._stop_if_stuck()

    async def _try_to_finish(self, answer: str | None, prose: str) -> TurnEnded | None:
        """End the turn, unless the answer misses its schema, a check objects or the user has written."""
        if self._task.answer_schema:
            try:
                answer = await asyncio.to_thread(fitting_json, answer or prose, self._task.answer_schema)
            except AnswerMismatchError as mismatch:
                return self._after_mismatch(str(mismatch))
        hooks = self._turn.hooks
        is_sent_back = not self._task.state.inbox and await self._send_back(answer or prose)
        if hooks.stopped:
            self._task.announce(Notice(hooks.stopped))
        has_message = await self._turn.delivery.empty_inbox(self._turn.context())
        if has_message or is_sent_back:
            self._detector.note_message()
            return None
        if answer is None and _CALL_AS_TEXT.search(prose):
            self._task.announce(Notice(_NOT_RUN))
        if hooks.unsatisfied:
            return TurnEnded("limit", answer or prose, hooks.unsatisfied, fixes=("continue",))
        return TurnEnded("done", answer or prose)

    async def _send_back(self, answer: str) -> bool:
        """Have the work checked, and return whether the model was told to go on with it."""
        turn = self._turn
        if await turn.diagnostics.send_back() or await turn.checks.send_back():
            return True
        if await turn.hooks.send_back(answer):
            return True
        if turn.hooks.stopped or turn.hooks.unsatisfied:
            return False
        # A check or a Stop hook may have changed the text, as a formatter does.
        return await turn.checks.send_back() or await turn.diagnostics.send_back()

    def _after_mismatch(self, problems: str) -> TurnEnded | None:
        summary = one_line(problems.replace("\n", "; "), 500)
        if self._schema_retries == _MOST_SCHEMA_RETRIES:
            tries = _MOST_SCHEMA_RETRIES + 1
            cause = f"Stopped: the answer did not fit the schema in {tries} tries ({summary})."
            return _stuck(cause)
        self._schema_retries += 1
        self._detector.note_message()
        self._task.announce(Notice(f"The answer does not fit the schema ({summary}). Asking again.", "info"))
        self._tell_model(f"{_FIT_THE_SCHEMA}\n{problems}")
        return None

    def _stop_if_stuck(self) -> TurnEnded | None:
        if self._task.state.inbox:
            self._detector.note_message()
        reason = self._detector.why_stuck()
        return _stuck(f"Stopped: {reason}.") if reason else None

    def _after_refusal(self, reply: ModelReply) -> TurnEnded:
        drop_turn(self._turn.compactor)
        cause = f"The model declined to go on. {one_line(reply.explanation, 500)}".strip()
        return TurnEnded("failed", error=f"{cause} {_DECLINED}", declined=True, fixes=("choose_model",))

    def _after_cut_thinking(self, reply: ModelReply) -> TurnEnded | None:
        self._tell_model(_THINK_LESS)
        if not reply.limit_raised:
            return TurnEnded("limit", error=_NO_ROOM_TO_THINK, fixes=("open_settings", "continue"))
        self._task.announce(Notice("The model's thinking reached the output limit, so it gets a higher one."))
        return None

    def _tell_model(self, text: str) -> None:
        self._task.append(SentToModel((Text(text),)))


def _at_limit(cause: str) -> TurnEnded:
    return TurnEnded("limit", error=f"{cause} {_CONTINUE}", cause=cause, fixes=("continue", "open_settings"))


def _stuck(cause: str) -> TurnEnded:
    error = f"{cause} {_CONTINUE_WITH_A_HINT}"
    return TurnEnded("limit", error=error, cause=cause, fixes=("continue", "choose_model"))


async def _next_reply(turn: Turn, *, opening: bool) -> tuple[ModelReply, tuple[ToolCall, ...], str]:
    """Ask the model, and ask again after each error that has a remedy."""
    overflows = 0
    fallback = RefusalFallback(turn.compactor)
    while True:
        await _send_news(turn, opening=opening)
        try:
            return await ask_model(turn.task, turn.model, turn.settings, turn.window)
        except ContextOverflowError as overflow:
            overflows += 1
            await turn.compactor.recover_from(overflow, overflows)
        except RequestRejectedError as rejection:
            fallback.after(rejection)
        except AnthropicWorkspaceError:
            if not isinstance(turn.model, WorkspaceAskingModel):
                raise
            if not await turn.model.ask_for_workspace():
                raise


async def _send_news(turn: Turn, *, opening: bool) -> None:
    """Log what the model has yet to hear: messages, rules, ends of commands and environment details."""
    task = turn.task
    while True:
        await turn.delivery.empty_inbox(turn.context())
        # Rules and details depend on the files that the model has seen, and may show it more of them.
        task.seen.deliver()
        from_the_top = opening or not task.state.context.sections
        await turn.hooks.start_context()
        rules = await turn.rules.news(from_the_top=from_the_top)
        if rules:
            task.append(rules)
        await tell_model_of_endings(task)
        details = await turn.environment.details(turn.context(), opening=opening)
        if details:
            task.append(details)
        task.seen.deliver()
        if not task.state.inbox:  # A message may have come during those waits.
            return
        opening = False


def _prose_since(task: Task, first_event: int) -> str:
    pieces = [event.text for event in task.state.events[first_event:] if isinstance(event, TextDelta)]
    return "".join(pieces).strip()
