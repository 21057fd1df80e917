"""Shows a project's tasks in an editor with no plugin, wherever they began.

Only a task whose last message came from this editor opens dialogs and shows its answers. Any other has its
marks and code actions, and a short message when it needs the user and no other window shows it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from tenon.agent.agent import Agent
from tenon.core import events
from tenon.core.approvals import Approval, ApprovalAnswer
from tenon.core.reviews import Review
from tenon.core.roster import RosterEntry, RosterStatus
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.lsp.plain.approval_marks import ApprovalMarks
from tenon.lsp.plain.dialogs import Dialogs
from tenon.lsp.plain.editor import PlainEditor
from tenon.lsp.plain.task_documents import TaskDocuments
from tenon.lsp.published_diagnostics import PublishedDiagnostics
from tenon.text.display import shorten

STATUS_WORDS: dict[RosterStatus, str] = {
    "waiting": "waits for you",
    "running": "is running",
    "failed": "has failed",
    "done": "is done",
}
_MOST_NAMED = 3  # tasks in one message


class Window(Protocol):
    """What this module needs of the editor's session."""

    client: LspClient
    pages: TaskDocuments
    diagnostics: PublishedDiagnostics
    agents: dict[Path, Agent]

    async def agent_for(self, uri: str | None = None) -> Agent: ...
    def view(self, *task_ids: str | None) -> None: ...
    def approvals(self) -> list[tuple[str, Approval]]: ...
    def answer(self, approval_id: str, answer: ApprovalAnswer) -> bool: ...
    def reply(self, question_id: str, text: str) -> bool: ...


class PlainTasks:
    def __init__(self, window: Window, editor: PlainEditor) -> None:
        self._window = window
        self._editor = editor
        self._client = window.client
        self._dialogs = Dialogs(window.client, window.answer, window.reply)
        self.marks = ApprovalMarks(
            window.diagnostics,
            editor,
            window.approvals,
            self._reviews,
            window.pages.path,
            window.client.quirks,
        )
        self._own: set[str] = set()  # the tasks whose last message came from this editor
        self._recent: list[str] = []  # those tasks and the ones with an open document, the last used first
        self._told: set[tuple[str, RosterStatus]] = set()  # what the user has heard of the roster
        editor.on_open_or_close = self._follow_document
        for document in editor.documents.values():
            self._follow_document(document)

    def follow(self, agent: Agent, task_id: str, event: events.Event) -> None:
        sender = agent.last_sender(task_id)
        is_own = sender is agent.client
        if is_own and (task_id not in self._own or isinstance(event, events.TurnStarted)):
            self._own.add(task_id)
            self.report_view(first=task_id)
        elif not is_own and task_id in self._own:
            self._own.remove(task_id)
            self.report_view()
        self._window.pages.follow(agent, task_id, event)
        self._dialogs.follow(event, may_open=is_own)
        is_open = task_id in self._open_tasks()
        match event:
            case events.ApprovalAsked() | events.ApprovalSettled():
                self.marks.publish()
            case events.Notice(topic="lost_edit"):
                self._dialogs.show_notice(event)
            case events.Notice(topic="stale_receipt"):
                pass  # The task's document shows it. A message would interrupt the typing that caused it.
            case events.Notice(topic=topic) if is_own or (topic == "background" and sender is None):
                self._dialogs.show_notice(event)
            case events.TurnEnded() if is_own and (event.error or not is_open):
                self._dialogs.show_ending(event)
            case events.TurnEnded(outcome) if is_open and outcome != "cancelled" and (is_own or not sender):
                # An open document may be out of sight, which no plain editor tells.
                state = agent.state(task_id)
                status: RosterStatus = "done" if event.has_succeeded else "failed"
                self._client.show(f"{quoted(state.title if state else '')} {STATUS_WORDS[status]}.")

    def follow_roster(self) -> None:
        """Tell of the tasks that have come to need the user, also while this editor was closed."""
        needy = [entry for entry in self.roster() if entry.status != "running" and not entry.watched]
        news = [
            entry
            for entry in needy
            if (entry.task_id, entry.status) not in self._told and entry.task_id not in self._own
        ]
        self._told = {(entry.task_id, entry.status) for entry in needy}
        if news:
            self._client.show(_describe(news))
        self.marks.publish()

    def roster(self) -> list[RosterEntry]:
        """Return the tasks that run, wait or are done and not yet seen. Those that wait come first."""
        entries = [entry for agent in self._window.agents.values() for entry in agent.roster().tasks]
        entries.reverse()  # The newest of each status comes first.
        return sorted(entries, key=lambda entry: list(STATUS_WORDS).index(entry.status))

    def _follow_document(self, document: BufferDocument) -> None:
        if document.is_task and self._editor.document(document.path):
            self._client.spawn(self._take_up(document))
        elif document.is_task:
            self._window.pages.closed(document.path)
            self.report_view()
        self.marks.publish()

    async def _take_up(self, document: BufferDocument) -> None:
        agent = await self._window.agent_for(document.uri)
        if await self._window.pages.opened(agent, document.path):
            self.report_view(first=document.path.stem)
        self.marks.publish()

    def report_view(self, first: str | None = None) -> None:
        """Count as in view the tasks whose answers this editor shows, in a document or in a message.

        A command without an id means the first of them.
        """
        ordered = [first, *self._recent] if first else self._recent
        shown = self._own | self._open_tasks()
        self._recent = [task_id for task_id in dict.fromkeys(ordered) if task_id in shown]
        self._window.view(*self._recent)

    def _open_tasks(self) -> set[str]:
        return {document.path.stem for document in self._editor.documents.values() if document.is_task}

    def _reviews(self) -> list[Review]:
        agents = self._window.agents.values()
        return [review for agent in agents for review in (*agent.reviews(), *agent.open_reviews())]


def quoted(title: str) -> str:
    return f'"{shorten(title, 50)}"'


def _describe(entries: Iterable[RosterEntry]) -> str:
    sentences = [f"{quoted(entry.title)} {STATUS_WORDS[entry.status]}." for entry in entries]
    if len(sentences) > _MOST_NAMED:
        sentences[_MOST_NAMED:] = [f"The list has {len(sentences) - _MOST_NAMED} more."]
    return " ".join([*sentences, "See the code actions."])
