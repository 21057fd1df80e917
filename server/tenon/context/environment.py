"""The <environment_details> that go with a message. A section is sent again only when it has changed."""

import contextlib
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from tenon.config.settings import Settings
from tenon.context.cursor import CursorContext
from tenon.context.customizations.prompt_sections import skills_section, subagents_section
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.context.external_changes import ExternalChanges
from tenon.context.git_news import GitNews
from tenon.context.sections import Sections
from tenon.core.client_environment import environ
from tenon.core.errors import ToolError
from tenon.core.events import ToolStarted
from tenon.core.messages import Text
from tenon.mcp.hub import McpHub
from tenon.task.history import TaskHistory, is_unmerged
from tenon.task.lost_edits import check_buffer_edits
from tenon.task.new_diagnostics import NewDiagnostics
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.line_ends import same_lines
from tenon.tools.declaration import ToolContext
from tenon.workspace.bounds import Bounds
from tenon.workspace.sandbox.probe import SandboxBackend
from tenon.workspace.search.overview import project_overview

SKILLS_BUDGET = 10_000  # characters
SUBAGENTS_BUDGET = 4000
_FILE_LIST_BUDGET = 4000
_CATALOGUE_BUDGET = 8000
_MOST_TABS = 50
_FILE_LIST_KEY = "files"  # is among the digests once a context has had the list of files
_HIDDEN_SECRETS = (
    "Each [secret-…] stands for a real value that is hidden from you. When you edit the file that holds it, "
    "copy the placeholder and the value is kept. It does not work in other files, commands or URLs."
)
_LOST_TEXT = "The editor closed these with unsaved text, which is gone. You now work on what was saved:"
_LOST_EDITS = "Your edits to these were never saved, and are gone. The user has been told, and can redo them:"
_WORKTREE = (
    "You work in a copy of the user's project, which holds their uncommitted and unsaved work too. They go "
    "on working in the original, and merge your changes later. Use relative paths, and never change the "
    "original with a command or an MCP tool. There is no need to commit."
)
_REVERTED = "In a review, the user took these changes of yours back. Do not make them again unless asked to:"
_MOST_REVERTED = 50
_UNMERGED_SUBAGENTS = "Their work is kept apart, until the user runs `tenon merge ID` or `tenon discard ID`."
_LEAVING_PROCESSES = (
    "A background command outside any sandbox, or one started with &, keeps running after your final answer. "
    "Leave a server running if the task needs one, and stop the others first."
)
_ANSWER_FORMAT = "A program reads your final answer. It must be only JSON that fits this JSON Schema:"
_PLAN_MODE = (
    "Plan: read and search, then answer with a plan. Edits are refused, and so are commands "
    "but for the likes of ls and git diff."
)


class EnvironmentDetails:
    def __init__(
        self,
        task: Task,
        diagnostics: NewDiagnostics,
        mcp: McpHub,
        customizations: CustomizationRegistry,
        sandbox: str,
        cursor: CursorContext,
        git: GitNews,
    ) -> None:
        self._cursor_context = cursor
        self._git = git
        self._user_messages = 0  # how many there were when the cursor was last told
        self._sandbox = sandbox
        self._customizations = customizations
        self._task = task
        self._diagnostics = diagnostics
        self._mcp = mcp
        self._external_changes = ExternalChanges()

    async def details(self, context: ToolContext, *, opening: bool) -> SentToModel | None:
        """Return the details that are new to the model. `opening` is true for a turn's first message."""
        task = self._task
        editor = context.files.editor
        is_new_context = _FILE_LIST_KEY not in task.state.context.sections
        self._git.ask(anew=is_new_context)
        editor.announce_use()
        await editor.sync()
        await check_buffer_edits(task.ledger_owner)
        sections = Sections(task.state.context.sections)

        if editor.capabilities.buffers:
            view = editor.view()
            visible = self._names(view.visible)
            sections.add_if_changed(f"{editor.name} Visible Files", visible, always_at_first=True)
            sections.add_if_changed(f"{editor.name} Open Tabs", self._names(view.tabs), always_at_first=True)
        if opening or is_new_context:
            sections.add("Current Time", _now())
        if is_new_context:
            root = task.workspace.root
            # A worktree that is still being made will have the project's files.
            listed = context.bounds.original if task.checkout else context.bounds
            room = min(_FILE_LIST_BUDGET, context.budget // 4)
            files = await project_overview(listed.folders[0], listed, room)
            sections.add(f"Current Working Directory ({root}) Files", files or "(none)")
            sections.digests[_FILE_LIST_KEY] = ""
        if opening or is_new_context:
            self._add_customizations(sections, context.budget)

        if task.workspace.worktree:
            sections.add_if_changed("Worktree", _WORKTREE)
            sections.add_if_changed("Worktree Setup", task.workspace.setup_report, if_empty="")
            sections.add_if_changed("Wrong Imports", task.workspace.import_warning)
        sections.add_if_changed("Other Workspace Folders", self._other_folders())
        unsaved = [buffer.path for buffer in task.workspace.files.unsaved()]
        sections.add_if_changed("Unsaved Files", self._names(unsaved))
        sections.add_if_changed("Lost Unsaved Text", await self._lost_text(), if_empty="")
        if not task.checkout:
            sections.add("Files Changed Since You Saw Them", await self._external_changes.report(context))
        user_messages = len(task.state.conversation.user_messages)
        if opening or user_messages != self._user_messages:
            self._user_messages = user_messages
            sections.add("Cursor", self._cursor())
            if not task.role:
                await self._cursor_context.add_to(sections, context.budget)
        await self._git.add_to(sections)
        sections.add_if_changed("Reverted Changes", self._reverted())
        sections.add("New Diagnostics", await self._diagnostics.news())
        sections.add_if_changed("MCP Servers", self._servers(min(_CATALOGUE_BUDGET, context.budget // 4)))
        sections.add_if_changed("Sandbox", self._sandbox, if_empty="Off.")
        sections.add_if_changed("Background Commands", self._background())
        leaving = _LEAVING_PROCESSES if task.run_options.leaves_processes else ""
        sections.add_if_changed("Lasting Processes", leaving, if_empty="New commands end when Tenon does.")
        answer_format = f"{_ANSWER_FORMAT}\n{task.answer_schema}" if task.answer_schema else ""
        sections.add_if_changed("Answer Format", answer_format, if_empty="No schema applies any more.")
        sections.add_if_changed("Merges and Discards", task.state.worktree_steps.describe())
        sections.add_if_changed("Unmerged Subagents", self._unmerged_subagents())
        sections.add_if_changed("Other Tasks", task.describe_other_tasks())
        mode = _PLAN_MODE if task.owner.state.mode == "plan" else ""
        # What a context carries over from the one before may still speak of plan mode.
        carries_over = bool(task.state.context.setup and task.state.context.setup.carried)
        sections.add_if_changed("Mode", mode, always_at_first=carries_over, if_empty="Act: all tools work.")
        if task.has_hidden_secrets:
            sections.add_if_changed("Hidden Secrets", _HIDDEN_SECRETS)

        if not sections.texts:
            return None
        text = "\n\n".join(sections.texts)
        block = Text(f"<environment_details>\n{text}\n</environment_details>")
        return SentToModel((block,), sections=sections.digests)

    def _add_customizations(self, sections: Sections, budget: int) -> None:
        skills = skills_section(self._customizations, min(SKILLS_BUDGET, budget // 4))
        sections.add_if_changed("Skills", skills)
        if not self._task.role:
            subagents = subagents_section(self._customizations, min(SUBAGENTS_BUDGET, budget // 8))
            sections.add_if_changed("More Subagents for run_subagent", subagents)

    def _names(self, paths: Sequence[Path]) -> str:
        lines = [one_line(self._task.workspace.files.label(path), 1000) for path in paths[:_MOST_TABS]]
        if len(paths) > _MOST_TABS:
            lines.append(f"(and {len(paths) - _MOST_TABS} more)")
        return "\n".join(lines)

    async def _lost_text(self) -> str:
        """Name the files whose unsaved text has gone with its buffer since the task began."""
        task = self._task.ledger_owner
        workspace = task.workspace
        began = task.state.header.created if task.state.header else 0.0
        paths = []
        for path, dropped in workspace.dropped_buffers.current().items():
            with contextlib.suppress(ToolError):
                if dropped.time > began and not same_lines(await workspace.files.text(path), dropped.text):
                    paths.append(path)
        edited = [workspace.root / loss.path for loss in task.state.ledger.standing_losses()]
        lines = []
        if paths:
            lines += [_LOST_TEXT, self._names(paths)]
        if edited:
            lines += [_LOST_EDITS, self._names(list(dict.fromkeys(edited)))]
        return "\n".join(lines)

    def _reverted(self) -> str:
        news = [judged.news for judged in self._task.state.verdicts.values() if judged.news]
        if len(news) > _MOST_REVERTED:
            news[:-_MOST_REVERTED] = [f"({len(news) - _MOST_REVERTED} earlier ones)"]
        return "\n".join([_REVERTED, *news]) if news else ""

    def _other_folders(self) -> str:
        workspace = self._task.workspace
        names = {path: name for name, path in workspace.editor.folders().items()}
        lines = []
        for path in self._task.ledger_owner.other_folders:
            name = names.get(path)  # Only an editor names its folders.
            is_reached_by_name = name is not None and workspace.files.resolve(name) == path
            line = f"{name}/ is {path.as_posix()}" if is_reached_by_name else str(path)
            lines.append(one_line(line, 1000))
        return "\n".join(lines)

    def _servers(self, room: int) -> str:
        return "" if self._task.role and self._task.role.only_reads else self._mcp.catalogue(room)

    def _cursor(self) -> str:
        cursor = self._task.workspace.editor.view().cursor
        return f"{self._names([cursor.path])}, line {cursor.line}" if cursor else ""

    def _unmerged_subagents(self) -> str:
        """Name the subagents whose work is kept, which no result tells after a cancellation or a crash."""
        history = TaskHistory(self._task.workspace.project_root)
        calls = [event for event in self._task.state.events if isinstance(event, ToolStarted)]
        lines = []
        for call in calls:
            if call.subagent and is_unmerged(history.subagent_log(call.subagent)):
                lines.append(f"{call.subagent}: {one_line(call.title, 100)}")
        return "\n".join([_UNMERGED_SUBAGENTS, *lines]) if lines else ""

    def _background(self) -> str:
        commands = self._task.running_commands()
        return "\n".join(f"{command.number}. {one_line(command.label, 100)}: running" for command in commands)


def describe_sandbox(settings: Settings, sandbox: SandboxBackend | None, bounds: Bounds) -> str:
    if sandbox is None:
        return ""
    unsaved_text = " and see unsaved text" if sandbox.mounts else ""
    network = "" if settings.sandbox_network else " and no network"
    git = "and may commit" if bounds.is_worktree else "but not .git"
    description = (
        f"Commands run unasked{unsaved_text}. They can write $TMPDIR and the "
        f"workspace, {git}. They get no secrets{network}. "
        "In plan mode any may run, but the workspace is read-only. For more, set outside_sandbox, which asks."
    )
    if bounds.is_worktree and sandbox.mounts:
        description += (
            f" They find the worktree at the original's path, {bounds.original.folders[0]}, with any virtual "
            "environment or node_modules that it lacks borrowed from there: nothing can be installed into "
            "those. Outside the sandbox that path, and so an editable install, leads to the user's files."
        )
    return description


def _zone_name() -> str:
    """Return the client's time zone, or else the system's. The result is empty if neither has a name."""
    chosen = environ().get("TZ", "").removeprefix(":")
    if chosen and not os.path.isabs(chosen):
        return chosen
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or ""
    except (LookupError, ValueError, OSError):
        return ""


def _now() -> str:
    zone = _zone_name()
    try:
        now = datetime.now(ZoneInfo(zone))
    except (LookupError, ValueError, OSError):
        zone = ""
        now = datetime.now().astimezone()
    offset = now.strftime("%z")  # such as +0530
    sign = offset[0]
    hours = int(offset[1:3])
    minutes = offset[3:5]
    return f"{now:%Y-%m-%d %H:%M:%S} ({zone or now.tzname()}, UTC{sign}{hours}:{minutes})"
