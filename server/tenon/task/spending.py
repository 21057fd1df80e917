"""What a task has used, in tokens and in money."""

from tenon.agent.turn import Turn
from tenon.config.settings import Price, Settings
from tenon.core.events import Spent, Tally
from tenon.core.messages import Usage
from tenon.models.model import Reply

# Anthropic's list prices in December 2026, for models that have one price at any length.
_LISTED = {
    "claude-fable-5-1": (10, 50, 0.25, 12.5),
    "claude-fable-5-2": (8, 40, 0.2, 10),
    "claude-haiku-4-5": (1, 5, 0.1, 1.25),
    "claude-opus-5": (5, 25, 0.5, 6.25),
    "claude-opus-5-5": (4, 20, 0.2, 5),
    "claude-sonnet-4-6": (3, 15, 0.3, 3.75),
    "claude-sonnet-5": (2, 10, 0.2, 2.5),
    "claude-sonnet-5-5": (2, 10, 0.1, 2.5),
}


def account_for(turn: Turn, reply: Reply) -> None:
    state, usage = turn.task.state, reply.usage
    cost = _cost(turn.settings, turn.model.name, reply)
    if cost is None and turn.settings.max_cost:
        turn.warn_once(
            f"max_cost has no effect: the price of {turn.model.name} is unknown. Add it to `prices`."
        )
    if not usage.total and not cost:
        return
    this_turn, whole = (_plus(tally, usage, cost) for tally in (state.turn_tally, state.task_tally))
    text = _describe(this_turn) + (f"; whole task: {_describe(whole)}" if whole != this_turn else "")
    turn.task.announce(Spent(this_turn, whole, usage.total, turn.window, text))


def _cost(settings: Settings, model: str, reply: Reply) -> float | None:
    price = settings.prices.get(model)
    if price is None and reply.cost is None and settings.provider == "anthropic" and model in _LISTED:
        price = Price(**dict(zip(Price.model_fields, _LISTED[model], strict=True)))
    if price is None:
        return reply.cost
    read, write = (price.input if rate is None else rate for rate in (price.cache_read, price.cache_write))
    used = reply.usage
    return (
        used.input * price.input
        + used.output * price.output
        + used.cache_read * read
        + used.cache_write * write
    ) / 1e6


def _plus(tally: Tally, usage: Usage, cost: float | None) -> Tally:
    # One unpriced request makes the sum unknown.
    total = None if cost is None or tally.cost is None else tally.cost + cost
    sent = usage.input + usage.cache_read + usage.cache_write
    return Tally(tally.input + sent, tally.cached + usage.cache_read, tally.output + usage.output, total)


def _describe(tally: Tally) -> str:
    cached = f" ({tally.cached / tally.input:.0%} cached)" if tally.input else ""
    cost = "" if tally.cost is None else f", ${tally.cost:.{2 if tally.cost >= 0.1 else 4}f}"
    return f"{tally.input:,} tokens in{cached}, {tally.output:,} out{cost}"
