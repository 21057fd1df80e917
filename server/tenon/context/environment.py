"""The <environment_details> that go with a message. A section is sent again only when it has changed."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from tenon.config.settings import Settings
from tenon.context.customizations.prompt_sections import skills_section, subagents_section
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.external_changes import ExternalChanges
from tenon.core.messages import Text
from tenon.mcp.hub import McpHub
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools.declaration import ToolContext
from tenon.workspace.diagnostics import Diagnostics
from tenon.workspace.sandbox.probe import SandboxBackend
from tenon.workspace.search.overview import project_overview

SKILLS_BUDGET = 10_000  # characters
SUBAGENTS_BUDGET = 4000
_FILE_LIST_BUDGET = 4000
_CATALOGUE_BUDGET = 8000
_MOST_TABS = 50
_HIDDEN_SECRETS = (
    "Each [secret-…] stands for a real value that is hidden from you. When you edit the file that holds it, "
    "copy the placeholder and the value is kept. It does not work in other files, commands or URLs."
)
_PLAN_MODE = (
    "Plan: read and search, then answer with a plan. Edits are refused, and so are commands "
    "but for the likes of ls and git diff."
)


class EnvironmentDetails:
    def __init__(
        self, task: Task, diagnostics: Diagnostics, mcp: McpHub, library: CustomizationRegistry, sandbox: str
    ) -> None:
        self._sandbox = sandbox
        self._library = library
        self._task = task
        self._diagnostics = diagnostics
        self._mcp = mcp
        self._drift = ExternalChanges()

    async def details(self, context: ToolContext, *, opening: bool) -> SentToModel | None:
        """`opening` is true for a turn's first message."""
        editor, state = context.files.editor, self._task.state
        await editor.sync()
        sent = state.sections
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
        if editor.capabilities.buffers:
            view = editor.view()
            sections.append(changed(f"{editor.name} Visible Files", self._names(view.visible), always=True))
            sections.append(changed(f"{editor.name} Open Tabs", self._names(view.tabs), always=True))
        if opening or afresh:
            sections.append(("Current Time", _now()))
        if afresh:
            root = self._task.workspace.root
            files = await project_overview(root, context.bounds, min(_FILE_LIST_BUDGET, context.budget // 4))
            sections.append((f"Current Working Directory ({root}) Files", files or "(none)"))
        if opening or afresh:
            sections.append(
                changed("Skills", skills_section(self._library, min(SKILLS_BUDGET, context.budget // 4)))
            )
        if (opening or afresh) and not self._task.role:
            subagents = subagents_section(self._library, min(SUBAGENTS_BUDGET, context.budget // 8))
            sections.append(changed("More Subagents for run_subagent", subagents))
        sections += [
            changed("Other Workspace Folders", self._other_folders()),
            changed(
                "Unsaved Files", self._names(buffer.path for buffer in self._task.workspace.files.unsaved())
            ),
            ("Cursor", self._cursor() if opening else ""),
            ("Files Changed Since You Saw Them", await self._drift.report(context)),
            ("New Diagnostics", await self._diagnostics.news()),
            changed("MCP Servers", self._servers(min(_CATALOGUE_BUDGET, context.budget // 4))),
            changed("Sandbox", self._sandbox, empty="Off."),
            changed("Background Commands", self._background()),
            changed(
                "Mode",
                _PLAN_MODE if self._task.owner.state.mode == "plan" else "",
                empty="Act: all tools work.",
            ),
        ]
        if self._task.has_hidden_secrets:
            sections.append(changed("Hidden Secrets", _HIDDEN_SECRETS))
        text = "\n\n".join(f"# {heading}\n{body}" for heading, body in sections if body)
        if not text:
            return None
        return SentToModel(
            (Text(f"<environment_details>\n{text}\n</environment_details>"),), sections=digests
        )

    def _names(self, paths: Iterable[Path]) -> str:
        every = list(paths)
        names = [one_line(self._task.workspace.files.label(path), 1000) for path in every[:_MOST_TABS]]
        return "\n".join(names + [f"(and {len(every) - _MOST_TABS} more)"] * (len(every) > _MOST_TABS))

    def _other_folders(self) -> str:
        workspace = self._task.workspace
        return "\n".join(
            one_line(
                f"{name}/ is {path.as_posix()}" if workspace.files.resolve(name) == path else str(path), 1000
            )
            for name, path in workspace.editor.folders().items()
            if path != workspace.root
        )

    def _servers(self, room: int) -> str:
        return "" if self._task.role and self._task.role.only_reads else self._mcp.catalogue(room)

    def _cursor(self) -> str:
        cursor = self._task.workspace.editor.view().cursor
        return f"{self._names([cursor.path])}, line {cursor.line}" if cursor else ""

    def _background(self) -> str:
        return "\n".join(
            f"{number}. {one_line(process.line, 100)}: "
            + ("running" if process.exit_code is None else f"ended with exit code {process.exit_code}")
            for number, process in self._task.background.items()
        )


def describe_sandbox(settings: Settings, sandbox: SandboxBackend | None) -> str:
    if sandbox is None:
        return ""
    return (
        f"Commands run unasked{' and see unsaved text' * sandbox.mounts}. They can write $TMPDIR and the "
        f"workspace, but not .git. They get no secrets{' and no network' * (not settings.sandbox_network)}. "
        "In plan mode any may run, but the workspace is read-only. For more, set outside_sandbox, which asks."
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
