"""What a reply cost."""

from tenon.config.settings import Price, Settings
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


def cost_of(settings: Settings, model: str, reply: Reply) -> float | None:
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
