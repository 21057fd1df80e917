"""Which services can search the web, and what they report of a search."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tenon.config.keys import is_imitator
from tenon.config.settings import ServiceSettings

MOST_SEARCHES = 5  # in one request
SEARCH_PRICE = 0.01  # US dollars, at both Anthropic and OpenAI

_HOSTED_BY_OPENAI = re.compile(r"(?:openai/)?(?:gpt-|o)\d")


@dataclass(frozen=True)
class Source:
    url: str
    title: str = ""


@dataclass(frozen=True)
class SearchFindings:
    answer: str = ""
    cited: tuple[Source, ...] = ()
    found: tuple[Source, ...] = ()  # every result, cited or not
    errors: tuple[str, ...] = ()  # the service's codes for the searches that failed

    def __add__(self, later: "SearchFindings") -> "SearchFindings":
        return SearchFindings(
            f"{self.answer}\n\n{later.answer}".strip(),
            self.cited + later.cited,
            self.found + later.found,
            self.errors + later.errors,
        )


def can_search(service: ServiceSettings) -> bool:
    if service.provider not in ("openai", "compatible"):
        return service.provider in ("anthropic", "vertex", "foundry")
    if not is_imitator(service):
        return service.api != "chat"
    # Local servers speak Responses too, so only the model's name tells a gateway to OpenAI from them.
    return service.api == "responses" and bool(_HOSTED_BY_OPENAI.match(service.model))


def sources_in(entries: Sequence[dict[str, Any]]) -> list[Source]:
    return [Source(entry["url"], entry.get("title") or "") for entry in entries if entry.get("url")]
