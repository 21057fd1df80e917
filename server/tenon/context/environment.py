"""The <environment_details> that go with a message. A section is sent again only when it has changed."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from tenon.agent.turn import Turn
from tenon.context.drift import Drift
from tenon.core.messages import Text
from tenon.task.records import Sent
from tenon.text.display import one_line, shorten
from tenon.workspace.search.listing import project_overview

_FILE_LIST_BUDGET = 4000  # characters
_CATALOGUE_BUDGET = 8000
_MOST_TABS = 50
_PLAN_MODE = "Plan: read and search, then answer with a plan. Edits and most commands are refused."


class Environment:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._drift = Drift(turn)

    async def details(self, *, opening: bool) -> Sent | None:
        """`opening` is true for a turn's first message."""
        turn = self._turn
        await turn.workspace.editor.sync()
        sent = turn.task.state.sections
        afresh = "files" not in sent
        digests = {"files": ""} if afresh else {}

        def changed(
            heading: str, body: str, *, always: bool = False, empty: str = "(none)"
        ) -> tuple[str, str]:
            digest = body and hashlib.sha256(body.encode(errors="replace")).hexdigest()[:16]
            if sent.get(heading, None if always else "") == digest:
                return heading, ""
            digests[heading] = digest
            return heading, body or empty

        sections = []
        if editor := turn.workspace.editor.name:
            view = turn.workspace.editor.view()
            sections.append(changed(f"{editor} Visible Files", self._names(view.visible), always=True))
            sections.append(changed(f"{editor} Open Tabs", self._names(view.tabs), always=True))
        if opening or afresh:
            sections.append(("Current Time", _now()))
        if afresh:
            root = turn.workspace.root
            files = await project_overview(root, turn.bounds, min(_FILE_LIST_BUDGET, turn.budget // 4))
            sections.append((f"Current Working Directory ({root}) Files", files or "(none)"))
        sections += [
            changed("Unsaved Files", self._names(buffer.path for buffer in turn.workspace.files.unsaved())),
            self._selection() if opening else ("", ""),
            ("Files Changed Since You Saw Them", await self._drift.report()),
            ("New Diagnostics", await turn.problems.news()),
            changed("MCP Servers", turn.mcp.catalogue(min(_CATALOGUE_BUDGET, turn.budget // 4))),
            changed("Background Commands", self._background()),
            changed("Mode", _PLAN_MODE if turn.order.mode == "plan" else "", empty="Act: all tools work."),
        ]
        text = "\n\n".join(f"# {heading}\n{body}" for heading, body in sections if body)
        if not text:
            return None
        return Sent((Text(f"<environment_details>\n{text}\n</environment_details>"),), sections=digests)

    def _names(self, paths: Iterable[Path]) -> str:
        every = list(paths)
        names = [one_line(self._turn.workspace.files.label(path), 1000) for path in every[:_MOST_TABS]]
        return "\n".join(names + [f"(and {len(every) - _MOST_TABS} more)"] * (len(every) > _MOST_TABS))

    def _selection(self) -> tuple[str, str]:
        turn = self._turn
        chosen = turn.order.selection
        if chosen is None:
            cursor = turn.workspace.editor.view().cursor
            return "Cursor", f"{self._names([cursor.path])}, line {cursor.line}" if cursor else ""
        heading = f"Selection ({self._names([chosen.path])}, lines {chosen.first_line}-{chosen.last_line})"
        if turn.bounds.is_secret(chosen.path):
            return heading, "(not shown: this is a secret file)"
        return heading, shorten(chosen.text.rstrip("\r\n"), turn.budget // 2) or "(an empty line)"

    def _background(self) -> str:
        return "\n".join(
            f"{number}. {one_line(process.line, 100)}: "
            + ("running" if process.exit_code is None else f"ended with exit code {process.exit_code}")
            for number, process in self._turn.task.background.items()
        )


def _now() -> str:
    import tzlocal

    now = datetime.now().astimezone()
    try:
        zone = tzlocal.get_localzone_name()
    except (LookupError, ValueError, OSError):
        zone = None
    offset = now.strftime("%z")
    return f"{now:%Y-%m-%d %H:%M:%S} ({zone or now.tzname()}, UTC{offset[0]}{int(offset[1:3])}:{offset[3:5]})"
