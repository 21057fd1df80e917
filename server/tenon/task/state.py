"""All that is known of a task, folded from its log."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tenon.core.events import (
    BackgroundCommandEvent,
    Event,
    Mode,
    Notice,
    QuestionSettled,
    RefusedCall,
    Todos,
    ToolStarted,
    TurnEnded,
    TurnStarted,
    UsageEvent,
    UsageTotals,
    UserMessageEvent,
)
from tenon.core.messages import Block, Message, Text, ToolCall
from tenon.core.user_message import UserMessage
from tenon.models.tokens import tokens_in, tokens_of
from tenon.task.change_ledger import ChangeLedger
from tenon.task.conversation import AnsweredCall, Conversation, ModelContext
from tenon.task.records import (
    AllowRulesAdded,
    CallRefused,
    CallsPaused,
    ChangesAmended,
    ChangesRevised,
    CommandBegan,
    ContextLimitLearnt,
    ContextReset,
    ContextRestored,
    EditBegan,
    EditsLost,
    EditsRestored,
    FilesChanged,
    FileSeen,
    FormatUpgraded,
    HunkJudged,
    LogHeader,
    MessageAccepted,
    MessageDelivered,
    MessageWithdrawn,
    ModeChanged,
    ReceivedFromModel,
    Record,
    Redone,
    ResultsDropped,
    RevertBegan,
    RewindUndone,
    Rewound,
    SentToModel,
    SettingsChosen,
    TextChecked,
    Undone,
    WorktreeStepBegan,
    WorktreeStepSettled,
)
from tenon.task.rewind_points import Rewind, RewindPoint, TurnMark
from tenon.task.seen_files import SeenText
from tenon.task.worktree_steps import WorktreeSteps
from tenon.text.diffs import apply_to_text


class TaskLogState:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.header: LogHeader | None = None
        self.events: list[Event] = []
        self.context = ModelContext()
        self.conversation = Conversation()
        self.mode: Mode = "act"
        self.choices = SettingsChosen()
        self.allowed: set[str] = set()  # the rules that `Always` added
        self.background_commands = 0
        self.turn_usage = UsageTotals()
        self.task_usage = UsageTotals()
        self.windows: dict[str, int] = {}  # the context windows that refusals have shown, by model

        self.inbox: list[MessageAccepted] = []  # the messages that the model has yet to get, oldest first
        self.queued: list[UserMessageEvent] = []  # They join `events` after the reply that they interrupted.
        self.waiting_messages: dict[int, MessageAccepted] = {}  # the inbox's queued messages, by number
        self._last_queue_number = 0
        self._expansions: dict[str, str] = {}  # what each of the user's slash commands stood for

        self.turns = 0
        self.in_turn = False
        self.timeline: list[TurnMark] = []  # the turns that have not been rewound
        self.message_marks: dict[int, RewindPoint] = {}  # by queue number; those in `events` still count
        self._context_before_message: ModelContext | None = None  # while a queued one is being delivered
        self.rewinds: list[Rewind] = []  # since the last turn
        self.messages_before_turn: list[Message] = []
        self._user_messages_before_turn = 0
        self._context_before_trials: ModelContext | None = None

        self.open_calls: dict[str, ToolCall] = {}
        self.call_ids: set[str] = set()
        self.calls_are_held = False  # While they are, no call that has begun has had any effect.
        self.refused: list[RefusedCall] = []  # in this turn
        self.unfinished: EditBegan | CommandBegan | None = None
        self.ledger = ChangeLedger()
        self.verdicts: dict[str, HunkJudged] = {}  # on the hunks of the result, by key
        self.worktree_steps = WorktreeSteps(self.ledger)

    def apply(self, record: Record) -> None:
        match record:
            case LogHeader():
                self.header = record
            case FormatUpgraded():
                pass
            case MessageAccepted():
                self._accept(record)
            case MessageWithdrawn():
                self._withdraw(record.place)
            case MessageDelivered():
                self._deliver(blocked=record.blocked)
            case Rewound():
                self._rewind(record)
            case RewindUndone():
                self._undo_rewind()
            case ModeChanged():
                self.mode = record.mode
            case SettingsChosen():
                self.choices = record
            case ContextReset():
                self._reset_context(record)
            case ContextRestored():
                if self._context_before_trials:
                    self._set_context(self._context_before_trials)
                self._context_before_trials = None
            case ResultsDropped():
                self.context.drop_results(record.notes)
            case SentToModel():
                self._apply_sent(record)
            case ReceivedFromModel():
                self._apply_reply(record)
            case ContextLimitLearnt():
                self.windows[record.model] = record.tokens
            case FileSeen():
                self._apply_file_seen(record)
            case EditBegan() | CommandBegan():
                self.unfinished = record
            case FilesChanged():
                self.unfinished = None
                self.ledger.apply(record, self.turns)
            case WorktreeStepBegan():
                self.turns += 1
                self.rewinds = []
                self.worktree_steps.begin(self.turns, record.kind)
            case WorktreeStepSettled():
                self.worktree_steps.settle(record)
            case ChangesRevised():
                self.ledger.revise(record)
            case HunkJudged():
                self.verdicts[record.key] = record
            case CallsPaused():
                self.calls_are_held = record.held
            case CallRefused():
                self.refused.append(record.call)
            case TextChecked():
                self.conversation.checked_text = record.version
            case AllowRulesAdded():
                self.allowed.update(record.rules)
            case BackgroundCommandEvent():
                # It stays out of the history, where it would show as running in a Tenon that does not own it.
                self.background_commands = record.id
            case ChangesAmended() | EditsLost() | EditsRestored() | RevertBegan() | Undone() | Redone():
                self.ledger.apply(record, self.turns)
            case _:
                self._apply_event(record)

    @property
    def can_redo(self) -> bool:
        """Whether there is anything to redo. A discard drops what was undone before it too."""
        has_undo = bool(self.ledger.undos) and not self.worktree_steps.has_discarded_since_undo()
        return has_undo or bool(self.rewinds or self.ledger.standing_losses())

    def user_messages_as_sent(self, hide: Callable[[str], str]) -> list[str]:
        """Return all that the user has said, without secrets, and with each slash command's text."""
        hidden = map(hide, self.conversation.user_messages)
        return [self._expansions.get(text, text) for text in hidden]

    def path_of(self, call: ToolCall) -> Path | None:
        name = call.arguments.get("new_path") or call.arguments.get("path") or call.arguments.get("file_path")
        return self.path_named(name) if isinstance(name, str) else None

    def path_named(self, name: str) -> Path:
        return Path(os.path.normpath(self.root / name))

    # The model's context

    def _set_context(self, context: ModelContext) -> None:
        """Go on with a copy of this context."""
        # The task's `SeenFiles` holds on to this dictionary, so it is refilled and never replaced.
        seen = self.context.seen
        seen.clear()
        seen.update(context.seen)
        self.context = replace(context.copy(), seen=seen)

    def _reset_context(self, record: ContextReset) -> None:
        if record.cause == "trial" and not self._context_before_trials:
            self._context_before_trials = self.context.copy()
        elif record.cause == "declined":
            del self.conversation.user_messages[self._user_messages_before_turn :]
        declared_tools = record.tools if record.tool_format == "native" else ()
        tokens = tokens_in(record.system + json.dumps(declared_tools, default=vars))
        self._set_context(ModelContext(record, tokens=tokens))
        self.context.add_user_blocks(record.carried)
        self.open_calls = {}

    def _apply_sent(self, record: SentToModel) -> None:
        if self.queued and not record.answers and any(map(_is_added_message, record.blocks)):
            self._context_before_message = self.context.copy()
        self.context.add_user_blocks(record.blocks)
        self.context.sections |= record.sections
        if record.answers or record.keep:
            self.context.unanswered.append(record)
        call = self.open_calls.pop(record.answers, None)
        if call:
            self.context.results[call.id] = AnsweredCall(call, record)
        self.calls_are_held = False
        if record.stands_for:
            texts = (block.text for block in record.blocks if isinstance(block, Text))
            self._expansions[record.stands_for] = "".join(texts)
        if record.about:
            self.conversation.touched[self.path_named(record.about)] = None

    def _apply_reply(self, reply: ReceivedFromModel) -> None:
        context = self.context
        self._context_before_trials = None
        # Services refuse a message with nothing in it, or with nothing but thinking.
        if any(isinstance(block, Text | ToolCall) for block in reply.blocks):
            context.messages.append(Message("assistant", reply.blocks))
        context.last_reply = reply
        context.unanswered = []
        service_counted_input = reply.usage.total > reply.usage.output
        if service_counted_input:
            context.tokens = reply.usage.total
        else:
            context.tokens += tokens_of(reply.blocks)

        self.open_calls = {call.id: call for call in reply.calls}
        self.call_ids.update(self.open_calls)
        for call in reply.calls:
            path = self.path_of(call)
            if path:
                self.conversation.touched[path] = None

    def _apply_file_seen(self, record: FileSeen) -> None:
        path = self.root / record.path
        earlier = self.context.seen.pop(path, None)
        if record.hunks is None:
            return
        earlier_text = earlier.text if earlier else None
        text = apply_to_text(earlier_text or "", record.hunks)
        self.context.seen[path] = SeenText(text, record.whole, record.ranges)

    # Rewinding

    def rewind_points(self) -> list[tuple[int, RewindPoint]]:
        """Return the points that can be rewound to, oldest first, each with its turn, counted from 1."""
        marks = [
            self.message_marks[event.queued]
            for event in self.events
            if isinstance(event, UserMessageEvent) and event.queued in self.message_marks
        ]
        points: list[tuple[int, RewindPoint]] = []
        for turn, turn_mark in enumerate(self.timeline, 1):
            points.append((turn, turn_mark))
            points += [(turn, mark) for mark in marks if mark.number == turn_mark.number]
        return points

    def _index_of_message(self, queued: int) -> int | None:
        for index, event in enumerate(self.events):
            if isinstance(event, UserMessageEvent) and event.queued == queued:
                return index
        return None

    def _rewind(self, record: Rewound) -> None:
        if not 0 < record.turn <= len(self.timeline):
            return
        message_index = self._index_of_message(record.message) if record.message else None
        self.rewinds.append(
            Rewind(
                undid=record.undid,
                undo_count=len(self.ledger.undos),
                context=self.context.copy(),
                conversation=self.conversation,
                events=self.events,
                timeline=self.timeline,
                inbox=self.inbox,
                queued=self.queued,
                waiting_messages=self.waiting_messages,
            )
        )
        turn_mark = self.timeline[record.turn - 1]
        point = turn_mark if message_index is None else self.message_marks[record.message]
        self._set_context(point.context)
        self.conversation = point.conversation.copy()
        if message_index is None:
            self.events = self.events[: turn_mark.event_count]
            self.timeline = self.timeline[: record.turn - 1]
        else:
            # What is left of the turn is as if the user had stopped it there.
            self.conversation.last_ending = TurnEnded("cancelled")
            self.events = [*self.events[:message_index], self.conversation.last_ending]
            self.timeline = self.timeline[: record.turn]
        self.inbox = []
        self.queued = []
        self.waiting_messages = {}

    def _undo_rewind(self) -> None:
        if not self.rewinds:
            return
        rewind = self.rewinds.pop()
        self._set_context(rewind.context)
        self.conversation = rewind.conversation
        self.events = rewind.events
        self.timeline = rewind.timeline
        self.inbox = rewind.inbox
        self.queued = rewind.queued
        self.waiting_messages = rewind.waiting_messages

    # The inbox

    def _accept(self, accepted: MessageAccepted) -> None:
        self.inbox.append(accepted)
        if accepted.role == "addition":
            self._last_queue_number += 1
            number = self._last_queue_number
            self.queued.append(UserMessageEvent(accepted.message.text, accepted.labels, number))
            self.waiting_messages[number] = accepted

    def _deliver(self, *, blocked: bool) -> None:
        if not self.inbox:
            return
        text = self.inbox[0].message.text
        number = self._number_of(self.inbox[0])
        while self.queued and self.queued[0].queued <= number:
            self._show_queued()
        self._context_before_message = None
        self._remove_from_inbox(0)
        if blocked:
            self._forget_user_message(text)

    def _show_queued(self) -> None:
        """Move the oldest queued message into the history, where it can be rewound to."""
        event = self.queued.pop(0)
        self.message_marks[event.queued] = RewindPoint(
            number=self.turns,
            message=self.waiting_messages[event.queued].message,
            mode=self.mode,
            context=self._context_before_message or self.context.copy(),
            conversation=self.conversation.copy(),
            queued=event.queued,
            change_count=len(self.ledger.changed.get(self.turns, ())),
            command_count=self.background_commands,
        )
        self._context_before_message = None
        self._apply_event(event)

    def _withdraw(self, place: int) -> None:
        if not 0 <= place < len(self.inbox):
            return
        text = self.inbox[place].message.text
        number = self._remove_from_inbox(place)

        def is_withdrawn(event: Event) -> bool:
            return isinstance(event, UserMessageEvent) and event.queued == number

        if not any(map(is_withdrawn, self.queued)):
            # Its turn has ended, and that moved it into the history.
            self._forget_user_message(text)
        self.queued = [event for event in self.queued if not is_withdrawn(event)]
        self.events = [event for event in self.events if not is_withdrawn(event)]

    def _remove_from_inbox(self, place: int) -> int:
        """Return the message's number, as `_number_of` gives it."""
        number = self._number_of(self.inbox.pop(place))
        self.waiting_messages.pop(number, None)
        return number

    def _number_of(self, accepted: MessageAccepted) -> int:
        """Return the number that the message was queued under, or -1 if it was not queued."""
        for number, waiting in self.waiting_messages.items():
            if waiting is accepted:
                return number
        return -1

    def _forget_user_message(self, text: str) -> None:
        if text in self.conversation.user_messages:
            self.conversation.user_messages.remove(text)

    # Events

    def _apply_event(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            while self.queued:
                self._show_queued()
        match event:
            case TurnStarted():
                self._start_turn(event)
            case UserMessageEvent(text) | QuestionSettled(answer=str(text)):
                self.conversation.user_messages.append(text)
            case ToolStarted(kind="edit"):  # A patch names its files only in its text.
                self.conversation.touched |= dict.fromkeys(map(self.path_named, event.paths))
            case UsageEvent():
                self.conversation.last_usage = event
                self.turn_usage = event.turn
                self.task_usage = event.task
            case TurnEnded():
                self.in_turn = False
                self.conversation.last_ending = event
                self.conversation.ended_in = self.mode
            case Notice(topic="stale_receipt"):
                self.conversation.checked_text = None
            case Todos():
                self.conversation.todos = event.text
        self.events.append(event)

    def _start_turn(self, event: TurnStarted) -> None:
        self.turns += 1
        messages = [accepted.message for accepted in self.inbox if accepted.message.text == event.prompt]
        self.timeline.append(
            TurnMark(
                number=self.turns,
                message=messages[-1] if messages else UserMessage(event.prompt),
                mode=event.mode,
                context=self.context.copy(),
                conversation=self.conversation.copy(),
                event_count=len(self.events),
            )
        )
        self.rewinds = []
        self.refused = []
        self.mode = event.mode
        self.in_turn = True
        self.turn_usage = UsageTotals()
        self._context_before_trials = None
        self.messages_before_turn = list(self.context.messages)
        self._user_messages_before_turn = len(self.conversation.user_messages)
        self.conversation.user_messages.append(event.prompt)


def _is_added_message(block: Block) -> bool:
    """Tell whether the block holds the words of a message that was sent during a turn."""
    return isinstance(block, Text) and block.text.startswith("<user_message>\n")
