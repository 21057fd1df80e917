"""The agents of one editor, one for each workspace folder, and where their events go."""

import contextlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.agent.editor_disk import is_stored_for
from tenon.agent.projects import Projects
from tenon.core.approvals import Approval, ApprovalAnswer
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Event, QuestionAsked, TaskDeleted, ToolFinished, TurnStarted, to_wire
from tenon.core.reports import TaskState
from tenon.core.reviews import Review
from tenon.core.roster import Roster, roster_of
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.client import LspClient
from tenon.lsp.configuration import EditorConfiguration
from tenon.lsp.finding_marks import FindingMarks
from tenon.lsp.inline_edits import InlineEdits
from tenon.lsp.plain.editor import PlainEditor
from tenon.lsp.plain.task_documents import TaskDocuments
from tenon.lsp.plain.tasks import PlainTasks
from tenon.lsp.plugin.wording import for_plugin
from tenon.lsp.progress import ProgressReporter
from tenon.lsp.published_diagnostics import PublishedDiagnostics
from tenon.lsp.suggest.host import LspSuggestionHost
from tenon.lsp.suggest.inline import Suggestions
from tenon.lsp.suggest.next_edits import NextEdits
from tenon.suggest.suggester import Suggester


class LspSession:
    def __init__(
        self, client: LspClient, editor: Buffers, configuration: EditorConfiguration, projects: Projects
    ) -> None:
        self._projects = projects
        self.client = client
        self.editor = editor
        self.progress = ProgressReporter(client)
        self.pages = TaskDocuments(client, editor)
        self.agents: dict[Path, Agent] = {}
        self.newest_task: str | None = None  # of those in which this editor began a turn
        self._viewed: tuple[str, ...] = ()
        self._guest_roots: set[Path] = set()  # Their tasks can be opened even after they have closed.
        self._configuration = configuration
        self._folders = client.folders
        self._newest: Agent | None = None
        self.diagnostics = PublishedDiagnostics(client)
        self.findings = FindingMarks(client, editor, self.agents, self.diagnostics)
        self.plain = PlainTasks(self, editor) if isinstance(editor, PlainEditor) else None
        self.suggester = Suggester(LspSuggestionHost(client, editor, self.agent_for))
        self.suggestions = Suggestions(client, editor, self.suggester)
        self.inline_edits = InlineEdits(client, editor, self.progress, self.agent_for)
        self.next_edits = NextEdits(client, editor, self.suggester)

    async def agent_for(self, uri: str | None = None) -> Agent:
        """Return the agent of the folder that holds this file, or else the visible one."""
        return await self._agent(self._root_for(uri or ""))

    async def agent_of(self, task_id: str | None) -> Agent:
        """Return the agent that has this task. Without an id, that is the one with the newest task."""
        if task_id in (None, "last"):
            return await self._agent(self._newest.root) if self._newest else await self.agent_for()
        for root in dict.fromkeys([*self.agents, *self._folders(), *self._guest_roots]):
            agent = await self._agent(root)
            with contextlib.suppress(UsageError):
                agent.find(task_id)
                return agent
        return await self.agent_for()

    @property
    def current_task(self) -> str | None:
        """Return the id of the task that a command without an id means, if this editor has one."""
        return self._viewed[0] if self._viewed else self.newest_task

    async def require_own_task(self) -> None:
        """Refuse to let a command without an id change a task that the user is driving in another window."""
        if self._viewed:
            return
        agent = await self.agent_of(self.newest_task)
        task_id = agent.find(self.newest_task)
        if agent.last_sender(task_id) not in (None, agent.client):
            raise UsageError(f"Task {task_id} is in use in another window. To change it here, open it first.")

    @property
    def outlives_editor(self) -> bool:
        return self._projects.outlives_clients

    async def join_projects(self) -> None:
        """Join the project of every workspace folder, so that the editor hears of all their tasks."""
        for folder in self._folders() or [self._root_for("")]:
            await self._agent(folder)

    def view(self, *task_ids: str | None, left_running: bool = False) -> None:
        """Note which tasks the user has in view, as `Agent.view` does."""
        self._viewed = tuple(task_id for task_id in task_ids if task_id)
        for agent in self.agents.values():
            agent.view(*self._viewed, left_running=left_running)

    def roster(self) -> Roster:
        """Return one roster for all of the editor's folders."""
        return roster_of(entry for agent in self.agents.values() for entry in agent.roster().tasks)

    def cancel(self, task_id: str | None) -> bool:
        """Cancel a turn. Without an id, that is one in view, or else the newest that this editor began."""
        own_ids = [entry.task_id for entry in reversed(self.roster().tasks) if entry.mine]
        candidates = [task_id] if task_id else [*self._viewed[:1], *own_ids]
        return any(agent.cancel(candidate) for candidate in candidates for agent in self.agents.values())

    def approvals(self) -> list[tuple[str, Approval]]:
        return [waiting for agent in self.agents.values() for waiting in agent.approvals()]

    def questions(self) -> list[QuestionAsked]:
        return [question for agent in self.agents.values() for question in agent.questions()]

    def open_reviews(self) -> list[Review]:
        """Return the reviews of results that this editor has open."""
        return [review for agent in self.agents.values() for review in agent.open_reviews()]

    def task_of_review(self, review_id: str) -> str | None:
        return next((review.task_id for review in self.open_reviews() if review.id == review_id), None)

    def answer(self, approval_id: str, answer: ApprovalAnswer) -> bool:
        return any(agent.answer(approval_id, answer) for agent in self.agents.values())

    def reply(self, question_id: str, text: str) -> bool:
        return any(agent.reply(question_id, text) for agent in self.agents.values())

    def leave(self) -> None:
        for agent in self.agents.values():
            agent.detach()

    def _root_for(self, uri: str) -> Path:
        folders = self._folders()
        page = self.editor.documents.get(uri)
        if page and page.is_task:
            for root in (*self.agents, *folders):
                if is_stored_for(root, page.path):
                    return root
            return page.path.parents[2]
        files = [path for path in (self.editor.path_of(uri), *self.editor.view().visible) if path]
        for path in files:
            for root in (*self.agents, *folders):
                if is_stored_for(root, path):  # such as a file in a task's worktree
                    return root
            holders = [folder for folder in folders if path.is_relative_to(folder)]
            if holders:
                return max(holders, key=lambda folder: len(folder.parts))
        if folders:
            return folders[0]
        return files[0].parent if files else self.client.working_folder

    async def _agent(self, root: Path) -> Agent:
        settings = await self._configuration.current()
        if not self.client.is_connected:
            raise TenonError("The editor has closed.")
        if root not in self.agents:
            self._join(root, is_guest=root in self._guest_roots and root not in self._folders())
        agent = self.agents[root]
        agent.client.editor_settings = settings
        agent.client.other_folders = [folder for folder in self._folders() if folder != root]
        return agent

    def _join(self, root: Path, *, is_guest: bool) -> None:
        client = Client(
            editor=self.editor,
            attended=True,
            environment=self.client.environment,
            on_event=partial(self._hear, root),
            on_state=self.publish_state,
            on_review=self.publish_review,
            on_findings=self.findings.reload,
            on_roster=self.publish_roster,
            on_related_project=self._join_as_guest,
            on_project_closing=self._leave,
            is_guest=is_guest,
        )
        self.agents[root] = self._projects.join(root, client)
        self.agents[root].view(*self._viewed)
        self.findings.reload()

    def _join_as_guest(self, root: Path) -> None:
        """Follow the tasks of a terminal in a folder inside or around the editor's own."""
        self._guest_roots.add(root)
        self._join(root, is_guest=root not in self._folders())
        for review in self.agents[root].reviews():
            self.publish_review(review)

    def _leave(self, root: Path) -> None:
        agent = self.agents.pop(root)
        agent.detach()
        self.findings.reload()
        if self._newest is agent:
            self._newest = None

    def _hear(self, root: Path, task_id: str, event: Event) -> None:
        if isinstance(event, TurnStarted):
            state = self.agents[root].state(task_id)
            if state and state.mine:
                self._newest = self.agents[root]
                self.newest_task = task_id
        elif isinstance(event, TaskDeleted):
            self._viewed = tuple(viewed for viewed in self._viewed if viewed != task_id)
            if self.newest_task == task_id:
                self.newest_task = None
            self.findings.reload()
        if self.plain:
            self.plain.follow(self.agents[root], task_id, event)
        else:
            self.client.notify("tenon/event", {"taskId": task_id, **to_wire(for_plugin(event))})
        self.progress.follow(task_id, event)
        if isinstance(event, ToolFinished):  # It may have been a review, or have changed a closed file.
            self.findings.reload()

    def publish_state(self, state: TaskState) -> None:
        self.progress.show(state)
        if not state.running:  # A turn, an undo or a merge has ended.
            self.findings.reload()
        if self.client.draws_tasks:
            self.client.notify("tenon/state", to_wire(state))

    def publish_review(self, review: Review) -> None:
        if self.plain:
            self.plain.marks.publish()
        else:
            self.client.notify("tenon/review", to_wire(review))

    def publish_roster(self, changed: Roster) -> None:
        """Send the roster of all folders, with the alert of the one that has changed."""
        if self.plain:
            self.plain.follow_roster()
        else:
            self.client.notify("tenon/roster", to_wire(replace(self.roster(), alert=changed.alert)))
