"""All that is known of a task, folded from its log."""

import copy
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon.core.events import (
    BackgroundCommandEvent,
    Event,
    Mode,
    QuestionSettled,
    RefusedCall,
    Todos,
    TurnEnded,
    TurnStarted,
    UsageEvent,
    UsageTotals,
    UserMessageEvent,
)
from tenon.core.messages import Block, Message, Text, ToolCall
from tenon.models.tokens import tokens_in, tokens_of
from tenon.task.change_ledger import ChangeLedger
from tenon.task.records import (
    AllowRulesAdded,
    CallRefused,
    CallsPaused,
    ChangesAmended,
    CommandBegan,
    ContextLimitLearnt,
    ContextReset,
    ContextRestored,
    EditBegan,
    FilesChanged,
    FileSeen,
    FormatUpgraded,
    LogHeader,
    MessageAccepted,
    MessageDelivered,
    MessageWithdrawn,
    ModeChanged,
    ReceivedFromModel,
    Record,
    Redone,
    RevertBegan,
    RewindUndone,
    Rewound,
    SentToModel,
    Undone,
)
from tenon.task.seen_files import SeenText
from tenon.text.diffs import apply_to_text

_CONTEXT = ("setup", "messages", "tokens", "last_reply", "unanswered", "sections", "seen")
_CONVERSATION = (*_CONTEXT, "words", "todos", "touched", "spent", "last_ending")
_REST = ("events", "timeline", "inbox", "queued", "waiting_messages")

Snapshot = dict[str, Any]


@dataclass(frozen=True)
class TurnMark:
    """Where a turn began, to rewind to."""

    number: int  # among all turns, as the ledger counts
    started: TurnStarted
    events: int  # how many came before it
    before: Snapshot


@dataclass(frozen=True)
class Rewind:
    """What it takes to reverse one."""

    undid: bool
    undos: int  # how many stood after it
    before: Snapshot


class TaskLogState:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.header: LogHeader | None = None
        self.events: list[Event] = []
        self.mode: Mode = "act"
        self.inbox: list[MessageAccepted] = []  # the messages that the model has yet to get, oldest first
        self.queued: list[UserMessageEvent] = []  # They join `events` after the reply that they interrupted.
        self.waiting_messages: dict[
            int, MessageAccepted
        ] = {}  # those in the inbox that were queued, by number
        self.todos = ""
        self.allowed: set[str] = set()
        self.background_commands = 0
        self.words: list[str] = []  # all that the user has said
        self._expansions: dict[str, str] = {}  # what each slash command among those stood for
        self.touched: dict[Path, None] = {}  # the files and folders that calls and mentions named
        self.turn_tally = self.task_tally = UsageTotals()
        self.spent: UsageEvent | None = None  # the newest
        self.windows: dict[str, int] = {}  # by model
        self.turns = 0
        self.in_turn = False
        self.last_ending: TurnEnded | None = None
        self.timeline: list[TurnMark] = []  # the turns that have not been rewound
        self.rewinds: list[Rewind] = []  # since the last turn
        self._additions = 0

        self.setup: ContextReset | None = None
        self.messages: list[Message] = []
        self.open_calls: dict[str, ToolCall] = {}
        self.tokens = 0  # in the next request
        self.last_reply: ReceivedFromModel | None = None
        self.unanswered: list[SentToModel] = []  # the results and attachments since then
        self.before_turn: tuple[list[Message], int] = ([], 0)  # the messages, and how many words
        self._before_trials: Snapshot = {}
        self.call_ids: set[str] = set()
        self.sections: dict[str, str] = {}
        self.seen: dict[Path, SeenText] = {}

        self.calls_are_held = False  # so none of those that have begun has had any effect
        self.refused: list[RefusedCall] = []  # in this turn
        self.unfinished: EditBegan | CommandBegan | None = None
        self.ledger = ChangeLedger()

    def apply(self, record: Record) -> None:
        match record:
            case LogHeader():
                self.header = record
            case FormatUpgraded():
                pass
            case MessageAccepted():
                self.inbox.append(record)
                if record.role == "addition":
                    self._additions += 1
                    self.queued.append(UserMessageEvent(record.message.text, record.labels, self._additions))
                    self.waiting_messages[self._additions] = record
            case MessageWithdrawn():
                self._withdraw(record.place)
            case Rewound() if 0 < record.turn <= len(self.timeline):
                mark, now = self.timeline[record.turn - 1], self._snapshot((*_CONVERSATION, *_REST))
                self.rewinds.append(Rewind(record.undid, len(self.ledger.undos), now))
                self._restore(mark.before)
                self.events, self.timeline = self.events[: mark.events], self.timeline[: record.turn - 1]
                self.inbox, self.queued, self.waiting_messages = [], [], {}
            case RewindUndone() if self.rewinds:
                self._restore(self.rewinds.pop().before)
            case Rewound() | RewindUndone():
                pass
            case MessageDelivered():
                self._deliver(blocked=record.blocked)
            case ModeChanged():
                self.mode = record.mode
            case ContextRestored():
                self._restore(self._before_trials)
                self._before_trials = {}
            case ContextReset():
                if record.cause == "trial" and not self._before_trials:
                    self._before_trials = self._snapshot(_CONTEXT)
                elif record.cause == "declined":
                    del self.words[self.before_turn[1] :]
                self.setup = record
                self.messages, self.open_calls, self.sections = [], {}, {}
                self.seen.clear()
                self.last_reply, self.unanswered = None, []
                declared = record.tools if record.tool_format == "native" else ()
                self.tokens = tokens_in(record.system + json.dumps(declared, default=vars))
                self._tell(record.carried)
            case SentToModel():
                self._tell(record.blocks)
                self.open_calls.pop(record.answers, None)
                self.calls_are_held = False
                self.sections |= record.sections
                self.unanswered += [record] if record.answers or record.keep else []
                if record.stands_for:
                    texts = (block.text for block in record.blocks if isinstance(block, Text))
                    self._expansions[record.stands_for] = "".join(texts)
                if record.about:
                    self.touched[self.path_named(record.about)] = None
            case ReceivedFromModel():
                self._before_trials = {}
                # Services refuse a message with nothing in it, or with nothing but thinking.
                if any(isinstance(block, Text | ToolCall) for block in record.blocks):
                    self.messages.append(Message("assistant", record.blocks))
                self.open_calls = {call.id: call for call in record.calls}
                self.call_ids.update(self.open_calls)
                self.touched |= dict.fromkeys(filter(None, map(self.path_of, record.calls)))
                self.last_reply, self.unanswered = record, []
                counted = record.usage.total > record.usage.output
                self.tokens = record.usage.total if counted else self.tokens + tokens_of(record.blocks)
            case ContextLimitLearnt():
                self.windows[record.model] = record.tokens
            case FileSeen():
                self._see(record)
            case EditBegan() | CommandBegan():
                self.unfinished = record
            case FilesChanged():
                self.unfinished = None
                self.ledger.apply(record, self.turns)
            case CallsPaused():
                self.calls_are_held = record.held
            case CallRefused():
                self.refused.append(record.call)
            case AllowRulesAdded():
                self.allowed.update(record.rules)
            case BackgroundCommandEvent():
                # Not for the history: it would show as running in a Tenon that does not own it.
                self.background_commands = record.id
            case ChangesAmended() | RevertBegan() | Undone() | Redone():
                self.ledger.apply(record, self.turns)
            case _:
                self._witness(record)

    def words_as_sent(self, hide: Callable[[str], str]) -> list[str]:
        """Return all that the user has said, without secrets, and with each slash command's text."""
        return [self._expansions.get(text, text) for text in map(hide, self.words)]

    def path_of(self, call: ToolCall) -> Path | None:
        name = call.arguments.get("new_path") or call.arguments.get("path")
        return self.path_named(name) if isinstance(name, str) else None

    def path_named(self, name: str) -> Path:
        return Path(os.path.normpath(self._root / name))

    def _tell(self, blocks: tuple[Block, ...]) -> None:
        self.tokens += tokens_of(blocks)
        if self.messages and self.messages[-1].role == "user":
            blocks = self.messages.pop().blocks + blocks
        if blocks:
            self.messages.append(Message("user", blocks))

    def _see(self, record: FileSeen) -> None:
        path = self._root / record.path
        earlier = self.seen.pop(path, None)
        if record.hunks is not None:
            text = apply_to_text((earlier and earlier.text) or "", record.hunks)
            self.seen[path] = SeenText(text, record.whole, record.ranges)

    def _snapshot(self, names: tuple[str, ...]) -> Snapshot:
        return {name: _shallow(getattr(self, name)) for name in names}

    def _restore(self, snapshot: Snapshot) -> None:
        self.seen.clear()
        self.seen.update(snapshot.get("seen", {}))  # in place, since `Seen` reads it
        vars(self).update({name: _shallow(value) for name, value in snapshot.items() if name != "seen"})

    def _deliver(self, *, blocked: bool) -> None:
        for accepted in self.inbox[:1]:
            number = self._leave_inbox(0)
            while self.queued and self.queued[0].queued <= number:
                self._witness(self.queued.pop(0))
            if blocked and accepted.message.text in self.words:
                self.words.remove(accepted.message.text)

    def _withdraw(self, place: int) -> None:
        for accepted in self.inbox[place : place + 1]:
            number = self._leave_inbox(place)
            if not any(one.queued == number for one in self.queued) and accepted.message.text in self.words:
                self.words.remove(accepted.message.text)  # Its turn has ended, and placed it.
            self.queued = [one for one in self.queued if one.queued != number]
            self.events = [
                one for one in self.events if not (isinstance(one, UserMessageEvent) and one.queued == number)
            ]

    def _leave_inbox(self, place: int) -> int:
        """Gives the number that it was queued under, or -1."""
        accepted = self.inbox.pop(place)
        number = next((number for number, one in self.waiting_messages.items() if one is accepted), -1)
        self.waiting_messages.pop(number, None)
        return number

    def _place_queued(self) -> None:
        while self.queued:
            self._witness(self.queued.pop(0))

    def _witness(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self._place_queued()
        self.events.append(event)
        match event:
            case TurnStarted():
                before = self._snapshot(_CONVERSATION)
                self.timeline.append(TurnMark(self.turns + 1, event, len(self.events) - 1, before))
                self.rewinds = []
                self.refused = []
                self.turns, self.mode, self.in_turn = self.turns + 1, event.mode, True
                self.turn_tally, self._before_trials = UsageTotals(), {}
                self.before_turn = (list(self.messages), len(self.words))
                self.words.append(event.prompt)
            case UserMessageEvent(text) | QuestionSettled(answer=str(text)):
                self.words.append(text)
            case UsageEvent():
                self.spent, self.turn_tally, self.task_tally = event, event.turn, event.task
            case TurnEnded():
                self.in_turn, self.last_ending = False, event
            case Todos():
                self.todos = event.text


def _shallow(value: object) -> object:
    """Records and messages never change, and a provider knows a message by its identity."""
    return copy.copy(value) if isinstance(value, list | dict) else value
