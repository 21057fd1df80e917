"""One conversation: its log, the state folded from it, and what lives only while Tenon runs."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from tenon.core.cancellation import uninterrupted
from tenon.core.client_environment import Fingerprint, environ, fingerprint
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import Emit, Event, HistoryInvalidated, Mode, Notice, TurnStarted
from tenon.core.messages import Block, Text, ToolCall, ToolResult
from tenon.core.results import ToolOutcome
from tenon.core.run_options import RunOptions
from tenon.task.background import BackgroundCommand
from tenon.task.history import given_title, is_held
from tenon.task.input_lock import InputLock
from tenon.task.log import TaskLog
from tenon.task.records import (
    FORMAT_VERSION,
    ContextReset,
    ContextRestored,
    EditBegan,
    FilesChanged,
    FileSeen,
    LogHeader,
    MessageAccepted,
    MessageWithdrawn,
    ModeChanged,
    Record,
    Redone,
    RewindUndone,
    Rewound,
    SentToModel,
    Undone,
)
from tenon.task.redaction import redacted, redacted_file_seen
from tenon.task.role import SubagentRole
from tenon.task.seen_files import SeenFiles, SeenText
from tenon.task.state import TaskLogState
from tenon.task.turn_stats import FinishedCommand
from tenon.text.diffs import text_hunks
from tenon.text.hunks import Hunk
from tenon.text.secrets.redactor import PLACEHOLDER, restore
from tenon.workspace.shell.processes import Process
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktrees.worktree import Worktree

# These records change what a front end draws.
_SHOWN = Event | MessageAccepted | MessageWithdrawn | Rewound | RewindUndone | ModeChanged | Undone | Redone
_STREAM_CHECK_INTERVAL = 0.1  # seconds
_SECRET_HIDDEN = (
    "Tenon hid a secret from the model and from this task's log. Placeholders such as [secret-…] stand for "
    "hidden values, and your files keep the real ones."
)


class Task:
    def __init__(self, path: Path, workspace: Workspace, emit: Emit) -> None:
        self.id = path.stem
        self.workspace = workspace
        self.redactor = workspace.secrets.redactor
        self.emit = emit  # for what is not worth keeping, such as each streamed word
        self.state = TaskLogState(workspace.root)
        self.seen = SeenFiles(self.state.context.seen, self._record_seen)
        self.input_lock = InputLock()
        self.streaming: Callable[[], list[Event]] = list  # what is on screen but not yet in the log
        self.background: dict[int, BackgroundCommand] = {}
        self.processes_to_leave: list[Process] = []  # They outlive Tenon if this turn ends well.
        self.last_command: FinishedCommand | None = None  # in its workspace, by it or by a subagent
        self.describe_other_tasks: Callable[[], str] = str  # those that are changing the same folder
        self.attended = False  # whether the client that began the turn has anybody to ask
        self.run_options = RunOptions()  # of the client that began the turn
        self.other_folders: list[Path] = []  # of the client that holds the task
        self.role: SubagentRole | None = None  # while it works as a subagent
        self.parent: Task | None = None
        self.starting_texts: dict[Path, bytes] = {}  # the unsaved text for the worktree that is to be made
        self.checkout: asyncio.Task[None] | None = None  # makes that worktree, until the turn has awaited it
        self.subagent_lock = asyncio.Lock()  # Its subagents change its workspace one at a time.
        self.asking_lock = asyncio.Lock()  # It and its subagents ask the user one thing at a time.
        self.has_started = False  # whether its SessionStart hooks have run
        self.started_with: Fingerprint | None = None  # the variables that those hooks had
        self.command_preamble = ""  # what SessionStart hooks wrote for the shell to run before each command
        self.import_refusals: dict[object, str] = {}  # for each import in a rule file; empty if it is allowed
        self.rules_added = 0  # how often `/remember` has run, so that a running turn reads the rules again
        self.unserved_suffixes: set[str] = set()  # The model knows that no language server checks these.
        self.was_offered_a_sandbox = False
        self.has_hidden_secrets = False
        self.runs_elsewhere = False  # as of the last reading
        self.log_path = path
        self.given_title = given_title(path)  # by the user; empty unless they have renamed it
        self._log = TaskLog(path)
        self._warned: set[str] = set()
        self._held = False
        self._is_release_delayed = False
        self._is_release_due = False
        self._reading = asyncio.Lock()

    @property
    def title(self) -> str:
        return self.given_title or (self.state.header.title if self.state.header else "")

    @property
    def owner(self) -> "Task":
        """Return the task that the user started. It holds a subagent's rules and cost."""
        return self.parent or self

    @property
    def ledger_owner(self) -> "Task":
        """Return the task whose log holds this one's changes. A subagent keeps those in its own worktree."""
        return self if self.workspace.root != self.owner.workspace.root else self.owner

    @property
    def answer_schema(self) -> str:
        """Return the JSON Schema that this turn's answer must fit, if any. A subagent answers freely."""
        return "" if self.parent else self.run_options.answer_schema

    @property
    def is_subagent(self) -> bool:
        return self.log_path.parent.name == "subagents"

    @property
    def mode(self) -> Mode:
        return "plan" if self.role and self.role.only_reads else self.owner.state.mode

    @property
    def worktree(self) -> Worktree | None:
        """Return the task's own worktree. A subagent that works in its parent's has none."""
        worktree = self.workspace.worktree
        return worktree if worktree and worktree.id == self.id else None

    def move_to(self, workspace: Workspace) -> None:
        """Work in another workspace of the project. Once the task has begun, it must have the same root."""
        self.workspace = workspace
        self.state.root = workspace.root

    def write_header(self, title: str) -> None:
        """Begin the log, which names the project and the folder that the task works in."""
        project_root = self.workspace.project_root
        folder = "" if self.workspace.root == project_root else str(self.workspace.root)
        parent_id = self.parent.id if self.parent else ""
        self.append(LogHeader(FORMAT_VERSION, str(project_root), title, time.time(), parent_id, folder))

    def enter_environment(self) -> None:
        """Start afresh if this turn has other variables than the last, since hooks may have copied those."""
        current = fingerprint(environ())
        if current != self.started_with:
            self.started_with = current
            self.has_started = False
            self.command_preamble = ""

    async def acquire(self) -> None:
        """Lock the log for writing, and read what others have appended."""
        if self._held:
            raise TenonError(f"Task {self.id} is still working. Wait for it, or cancel it.")
        if self.state.header and not self.log_path.exists():
            raise UsageError(f"Task {self.id} was deleted. Start a new one.")
        self._log.acquire()
        self._held = True
        try:
            await uninterrupted(self._read())
            if self.version_warning:
                raise TenonError(self.version_warning)
            await self.workspace.secrets.read_nearby()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        if self._is_release_delayed:
            self._is_release_due = True
            return
        self._held = False
        self._log.release()

    @contextlib.contextmanager
    def delaying_release(self) -> Iterator[None]:
        """Keep the log locked for writing, even if its holder lets go. The caller holds the `input_lock`."""
        self._is_release_delayed = True
        self._is_release_due = False
        try:
            yield
        finally:
            self._is_release_delayed = False
            if self._is_release_due:
                self.release()

    @property
    def version_warning(self) -> str:
        """Return what to tell the user if a newer Tenon has written the task, and otherwise nothing."""
        if not self._log.is_newer:
            return ""
        return f"A newer Tenon has worked on task {self.id}. Update Tenon to see all of it and go on."

    @property
    def may_be_stale(self) -> bool:
        """Tell whether another process may have added to the log since it was read."""
        return not self._held and (self.runs_elsewhere or self._log.has_grown())

    async def refresh(self) -> None:
        if not self._held:
            await uninterrupted(self._read())

    def append(self, record: Record) -> None:
        """Log a record without its secrets. The model's context is folded from what is logged."""
        hidden = redacted(record, self.redactor)
        # In memory a message stays as typed, since the user may take it back or rewind to it.
        in_memory = record if isinstance(record, MessageAccepted | TurnStarted) else hidden
        self._store(hidden, in_memory)
        if isinstance(hidden, SentToModel):
            self._note_hidden_secrets(hidden)

    async def restore_seen(self) -> None:
        """Put the secrets back into the seen texts that came from the log, which edits are merged on."""
        for path, seen in list(self.state.context.seen.items()):
            if not (seen.text and PLACEHOLDER.search(seen.text)):
                continue
            await self.workspace.secrets.refresh()
            with contextlib.suppress(ToolError):
                current = await self.workspace.files.text(path)
                secrets = await asyncio.to_thread(self.redactor.secrets_in, current)
                self.state.context.seen[path] = replace(seen, text=restore(seen.text, secrets))

    async def append_durably(self, record: EditBegan) -> None:
        """Log a record and flush it to the disk. The caller must be `uninterrupted`."""
        # A busy disk can take seconds.
        await asyncio.to_thread(self._log.append, record, durable=True)
        self.state.apply(record)

    def announce(self, event: Event) -> None:
        """Show an event, and keep it for the task's history."""
        hidden = redacted(event, self.redactor)
        self._store(hidden, hidden)
        self.emit(hidden)

    async def reply_ended(self) -> None:
        """Wait until no reply is streaming, since a notice would split it."""
        while self.streaming():
            await asyncio.sleep(_STREAM_CHECK_INTERVAL)

    def warn_once(self, text: str) -> None:
        """Show a warning, unless this turn has shown it already."""
        if text not in self._warned:
            self._warned.add(text)
            self.announce(Notice(text))

    def answer(self, call: ToolCall, result: ToolOutcome) -> None:
        """Give the model a call's result."""
        setup = self.state.context.setup
        assert setup
        text = result.text if result.text.strip() else "(nothing)"
        blocks: tuple[Block, ...]
        if setup.tool_format == "native":
            blocks = (ToolResult(call.id, text, result.is_error, result.images),)
        else:
            heading = "Error from" if result.is_error else "Result of"
            blocks = (Text(f"[{heading} {call.name}]\n{text}"), *result.images)
        record = SentToModel(blocks, answers=call.id)
        if result.shows_secrets:
            self._store(record, record)
        else:
            self.append(record)

    def running_commands(self) -> list[BackgroundCommand]:
        return [command for command in self.background.values() if command.is_running]

    async def stop_commands(self, number: int | None = None) -> int:
        """End one background command, or all of them, for the user. Return how many were ended."""
        chosen = [command for command in self.running_commands() if number in (None, command.number)]
        for command in chosen:
            command.was_stopped = True
        await asyncio.gather(*(command.process.stop() for command in chosen))
        return len(chosen)

    def _store(self, logged: Record, in_memory: Record) -> None:
        self._log.append(logged)
        self.state.apply(in_memory)
        if isinstance(in_memory, ContextReset | ContextRestored | Rewound | RewindUndone):
            self.seen.drop_undelivered()
        elif isinstance(in_memory, TurnStarted):
            self._warned.clear()

    def _record_seen(self, path: Path, seen: SeenText | None) -> None:
        name = self.workspace.files.label(path)
        known = self.state.context.seen.get(path)
        if seen is None or seen.text is None:
            if known:
                self.append(FileSeen(name, None, whole=False))
        elif seen != known:
            hunks = text_hunks(known.text, seen.text) if known and known.text else [Hunk(0, 0, (seen.text,))]
            record = FileSeen(name, tuple(hunks), seen.whole, seen.ranges)
            self._store(redacted_file_seen(record, seen.text, self.redactor), record)

    def _note_hidden_secrets(self, sent: SentToModel) -> None:
        texts = (block.text for block in sent.blocks if isinstance(block, Text | ToolResult))
        if self.has_hidden_secrets or not any(map(self.redactor.has_hidden_in, texts)):
            return
        if not self.owner.has_hidden_secrets:
            self.owner.announce(Notice(_SECRET_HIDDEN))
        self.has_hidden_secrets = True
        self.owner.has_hidden_secrets = True

    async def _read(self) -> None:
        async with self._reading:
            was_read_before = self.state.header is not None
            was_elsewhere = self.runs_elsewhere
            self.given_title = given_title(self.log_path)
            records = await self._apply_new_records()
            is_unfinished = self.state.in_turn and not self._held
            self.runs_elsewhere = is_unfinished and is_held(self.log_path)
            if is_unfinished and not self.runs_elsewhere:
                # The turn may have ended since the log was read, and must not pass for one that crashed.
                records += await self._apply_new_records()
            has_shown_records = any(isinstance(record, _SHOWN) for record in records)
            if was_read_before and (has_shown_records or was_elsewhere != self.runs_elsewhere):
                self.emit(HistoryInvalidated())

    async def _apply_new_records(self) -> list[Record]:
        records = await asyncio.to_thread(self._log.read_new)
        for number, record in enumerate(records, 1):
            self.state.apply(record)
            if isinstance(record, FilesChanged):
                self._note_buffer_edits(record)
            if number % 100 == 0:
                await asyncio.sleep(0)  # A long log must not hold up the event loop.
        if records:
            self.seen.drop_undelivered()
        return records

    def _note_buffer_edits(self, record: FilesChanged) -> None:
        for change in record.changes:
            if change.unsaved:
                path = self.workspace.root / change.path
                self.workspace.buffer_edits.setdefault(path, []).append(record.time)
