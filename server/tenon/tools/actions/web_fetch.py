"""Fetches a page. Another host on the way passes the gate like the first."""

import asyncio
from typing import Literal

from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import ToolError
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, PreparedAction
from tenon.policy.gate import PermissionGate
from tenon.text.display import count, literal
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import FetchProposal
from tenon.workspace.readers.web import Site, page_text, site_of

_LONGEST_PART = 20_000  # characters


def prepare_fetch(
    fetch: FetchProposal,
    gate: PermissionGate,
    call_id: str,
    context: ToolContext,
    origin: Literal["model", "mention"] = "model",
) -> PreparedAction:
    first_site = site_of(fetch.url)

    async def permit(url: str, site: Site) -> None:
        if origin == "mention" and url == fetch.url:  # The user named it themselves.
            return
        warnings = () if url == fetch.url else (f"{literal(fetch.url)} leads there.",)
        action = Action("web", f"Fetch {literal(url)}", origin=origin, site=site, warnings=warnings)
        await gate.permit(action, call_id)

    async def perform(answer: ApprovalAnswer) -> ToolOutcome:
        url, text = await page_text(fetch.url, permit)
        text = await asyncio.to_thread(context.redactor.hide, text)
        if fetch.start and fetch.start >= len(text):
            raise ToolError(f"The page has only {count(len(text), 'character')}.")
        room = min(_LONGEST_PART, context.budget) if origin == "model" else context.budget
        end = fetch.start + room - 200  # The lines around the text need room too.
        lines = [] if url == fetch.url else [f"From {url}:"]
        lines.append(text[fetch.start : end] or "(The page has no text.)")
        if end < len(text):
            lines.append(
                f"(Cut here, of {len(text):,} characters. To go on, use fetch_url with start={end}.)"
            )
        return ToolOutcome("\n".join(lines), count(len(text), "character"))

    site = first_site if origin == "model" else None
    return PreparedAction(Action("web", f"Fetch {literal(fetch.url)}", origin=origin, site=site), perform)
