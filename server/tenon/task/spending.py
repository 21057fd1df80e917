"""What a task has used, in tokens and in money."""

from tenon.config.settings import Settings
from tenon.core.events import Spent, Tally
from tenon.core.messages import Usage
from tenon.models.model import Reply
from tenon.models.prices import cost_of
from tenon.task.task import Task
from tenon.task.window import Window


def account_for(task: Task, settings: Settings, window: Window, reply: Reply) -> None:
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
        _add(parent, usage, cost, *((before.context, before.window) if before else (0, window.tokens)))
    _add(task, usage, cost, usage.total, window.tokens)


def _add(task: Task, usage: Usage, cost: float | None, context: int, window: int) -> None:
    state = task.state
    this_turn, whole = (_plus(tally, usage, cost) for tally in (state.turn_tally, state.task_tally))
    text = _describe(this_turn) + (f"; whole task: {_describe(whole)}" if whole != this_turn else "")
    task.announce(Spent(this_turn, whole, context, window, text))


def _plus(tally: Tally, usage: Usage, cost: float | None) -> Tally:
    known = [one for one in (tally.cost if tally != Tally() else None, cost) if one is not None]
    at_least = tally.at_least or None in (tally.cost, cost)
    sent = usage.input + usage.cache_read + usage.cache_write
    return Tally(
        tally.input + sent,
        tally.cached + usage.cache_read,
        tally.output + usage.output,
        sum(known) if known else None,
        at_least,
    )


def _describe(tally: Tally) -> str:
    cached = f" ({tally.cached / tally.input:.0%} cached)" if tally.input else ""
    cost = (
        ""
        if tally.cost is None
        else f", {'at least ' * tally.at_least}${tally.cost:.{2 if tally.cost >= 0.1 else 4}f}"
    )
    return f"{tally.input:,} tokens in{cached}, {tally.output:,} out{cost}"
