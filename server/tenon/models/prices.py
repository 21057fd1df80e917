"""What a reply cost. The library's prices come with it, and nothing is downloaded."""

import contextlib

from tenon.config.keys import address, is_imitator
from tenon.config.settings import Price, Settings
from tenon.models.model import ModelReply
from tenon.models.web_search import SEARCH_PRICE

LIBRARY = "genai_prices"
# Anthropic's list prices for models that are newer than the library: input, output, cache read, cache write.
_NEWER = {"claude-sonnet-5-6": (2, 10, 0.1, 2.5), "claude-opus-5-6": (4, 20, 0.2, 5)}


def needs_library(settings: Settings, model: str) -> bool:
    return bool(settings.kind.prices) and _own_price(settings, model) is None


def cost_of(settings: Settings, model: str, reply: ModelReply) -> float | None:
    if reply.cost is not None and model not in settings.prices:
        return reply.cost
    token_cost = _token_cost(settings, model, reply)
    return None if token_cost is None else token_cost + reply.searches * SEARCH_PRICE


def _token_cost(settings: Settings, model: str, reply: ModelReply) -> float | None:
    price = _own_price(settings, model)
    if price is None:
        return _listed_cost(settings, model, reply) if settings.kind.prices else None
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    used = reply.usage
    return (
        used.input * price.input
        + used.output * price.output
        + used.cache_read * read
        + used.cache_write * write
    ) / 1e6


def _own_price(settings: Settings, model: str) -> Price | None:
    if model in _NEWER and model in settings.kind.models and model not in settings.prices:
        return Price(**dict(zip(Price.model_fields, _NEWER[model], strict=True)))
    return settings.prices.get(model)


def _listed_cost(settings: Settings, model: str, reply: ModelReply) -> float | None:
    from genai_prices import Usage, calc_price

    model = model.removeprefix("models/")  # Gemini takes its ids with and without this.
    used = reply.usage
    usage = Usage(
        input_tokens=used.total - used.output,
        output_tokens=used.output,
        cache_read_tokens=used.cache_read,
        cache_write_tokens=used.cache_write,
    )
    with contextlib.suppress(LookupError, ValueError):
        if is_imitator(settings):  # A model on one's own server does not cost what its maker asks.
            return float(calc_price(usage, model, provider_api_url=address(settings)).total_price)
        return float(calc_price(usage, model, provider_id=settings.kind.prices).total_price)
    return None
