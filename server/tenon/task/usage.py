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


def record_usage(
    task: Task, settings: Settings, window: ContextWindow, reply: ModelReply, *, fills_context: bool = True
) -> None:
    """Add a reply's tokens and cost to the task's totals, and to its parent's."""
    usage = reply.usage
    cost = cost_of(settings, window.model, reply)
    if cost is None and settings.max_cost:
        task.owner.warn_once(
            f"max_cost has no effect: the price of {window.model} is unknown. Add it to `prices`."
        )
    if not usage.total and not cost:
        return
    if task.parent:
        # A subagent's reply does not fill its parent's context.
        _announce_totals(task.parent, usage, cost, _last_event(task.parent, window))
    event = _blank_event(usage.total, window) if fills_context else _last_event(task, window)
    _announce_totals(task, usage, cost, event)


def usage_gauge(state: TaskLogState, window: int | None) -> str:
    """Return the share of the model's window in use, and the cost: "12% · $0.04"."""
    last_usage = state.conversation.last_usage
    if not window and last_usage:
        window = last_usage.window
    parts = []
    if window and state.context.messages:
        share = min(state.context.tokens / window, 1)
        parts.append(f"{share:.0%}")
    totals = state.task_usage
    if totals.cost is not None and totals.input:
        prefix = "≥" if totals.at_least else ""
        parts.append(f"{prefix}${totals.cost:.2f}")
    return " · ".join(parts)


def cost_report(state: TaskLogState) -> str:
    if not state.task_usage.input:
        return "This task has used nothing yet."
    lines = [f"Last turn: {_describe(state.turn_usage)}", f"Whole task: {_describe(state.task_usage)}"]
    if state.task_usage.cost is None:
        lines.append("The price of this model is unknown. Add it to `prices`.")
    return "\n".join(lines)


def _last_event(task: Task, window: ContextWindow) -> UsageEvent:
    return task.state.conversation.last_usage or _blank_event(0, window)


def _blank_event(context_tokens: int, window: ContextWindow) -> UsageEvent:
    return UsageEvent(UsageTotals(), UsageTotals(), context_tokens, window.tokens, "", window.model)


def _announce_totals(task: Task, usage: Usage, cost: float | None, event: UsageEvent) -> None:
    """Announce the event with the task's new totals filled in."""
    turn_totals = _add_usage(task.state.turn_usage, usage, cost)
    task_totals = _add_usage(task.state.task_usage, usage, cost)
    text = _describe(turn_totals)
    task_text = _describe(task_totals)
    if task_totals != turn_totals:
        text += f"; whole task: {task_text}"
    task.announce(replace(event, turn=turn_totals, task=task_totals, text=text, task_text=task_text))


def _add_usage(totals: UsageTotals, usage: Usage, cost: float | None) -> UsageTotals:
    # Before the first request, the cost of 0 is not a known price.
    cost_so_far = None if totals == UsageTotals() else totals.cost
    known_costs = [amount for amount in (cost_so_far, cost) if amount is not None]
    return UsageTotals(
        input=totals.input + usage.input + usage.cache_read + usage.cache_write,
        cached=totals.cached + usage.cache_read,
        output=totals.output + usage.output,
        cost=sum(known_costs) if known_costs else None,
        at_least=totals.at_least or totals.cost is None or cost is None,
    )


def _describe(totals: UsageTotals) -> str:
    cached = f" ({totals.cached / totals.input:.0%} cached)" if totals.input else ""
    tokens = f"{totals.input:,} tokens in{cached}, {totals.output:,} out"
    if totals.cost is None:
        return tokens
    prefix = "at least " if totals.at_least else ""
    decimals = 2 if totals.cost >= 0.1 else 4
    return f"{tokens}, {prefix}${totals.cost:.{decimals}f}"
