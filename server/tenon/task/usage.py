"""What a task has used, in tokens and in money."""

from dataclasses import replace

from tenon.config.settings import Settings
from tenon.core.events import UsageEvent, UsageTotals
from tenon.core.messages import Usage
from tenon.models.model import ModelReply
from tenon.models.prices import cost_of
from tenon.task.context_window import ContextWindow
from tenon.task.state import TaskLogState
from tenon.task.task import Task
from tenon.text.display import one_line


def account_for(task: Task, settings: Settings, window: ContextWindow, reply: ModelReply) -> None:
    usage = reply.usage
    cost = cost_of(settings, window.model, reply)
    if cost is None and settings.max_cost:
        task.owner.warn_once(
            f"max_cost has no effect: the price of {window.model} is unknown. Add it to `prices`."
        )
    if not usage.total and not cost:
        return
    if parent := task.parent:
        before = parent.state.spent
        _add(parent, usage, cost, before or _blank(0, window))
    _add(task, usage, cost, _blank(usage.total, window))


def gauge(model: str, state: TaskLogState, window: int | None) -> str:
    """Such as "claude-sonnet-5-6 · 12% · $0.04"."""
    window = window or (state.spent.window if state.spent else None)
    share = f"{min(state.tokens / window, 1):.0%}" if window and state.messages else ""
    tally = state.task_tally
    cost = f"{'≥' * tally.at_least}${tally.cost:.2f}" if tally.cost is not None and tally.input else ""
    return " · ".join(filter(None, [one_line(model, 40), share, cost]))


def cost_report(state: TaskLogState) -> str:
    if not state.task_tally.input:
        return "This task has used nothing yet."
    unknown = "\nThe price of this model is unknown. Add it to `prices`." * (state.task_tally.cost is None)
    return f"Last turn: {_describe(state.turn_tally)}\nWhole task: {_describe(state.task_tally)}{unknown}"


def _blank(context: int, window: ContextWindow) -> UsageEvent:
    return UsageEvent(UsageTotals(), UsageTotals(), context, window.tokens, "", window.model)


def _add(task: Task, usage: Usage, cost: float | None, spent: UsageEvent) -> None:
    state = task.state
    this_turn, whole = (_plus(tally, usage, cost) for tally in (state.turn_tally, state.task_tally))
    text = _describe(this_turn) + (f"; whole task: {_describe(whole)}" if whole != this_turn else "")
    task.announce(replace(spent, turn=this_turn, task=whole, text=text, task_text=_describe(whole)))


def _plus(tally: UsageTotals, usage: Usage, cost: float | None) -> UsageTotals:
    known = [one for one in (tally.cost if tally != UsageTotals() else None, cost) if one is not None]
    at_least = tally.at_least or None in (tally.cost, cost)
    sent = usage.input + usage.cache_read + usage.cache_write
    return UsageTotals(
        tally.input + sent,
        tally.cached + usage.cache_read,
        tally.output + usage.output,
        sum(known) if known else None,
        at_least,
    )


def _describe(tally: UsageTotals) -> str:
    cached = f" ({tally.cached / tally.input:.0%} cached)" if tally.input else ""
    cost = (
        ""
        if tally.cost is None
        else f", {'at least ' * tally.at_least}${tally.cost:.{2 if tally.cost >= 0.1 else 4}f}"
    )
    return f"{tally.input:,} tokens in{cached}, {tally.output:,} out{cost}"
