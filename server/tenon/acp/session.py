"""One session, which shows one task. The task belongs to its project, and goes on without the editor."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema

from tenon.acp.files import prompting_session
from tenon.acp.prompts import message_from
from tenon.acp.updates import EventTranslator, agent_message, fenced, notice, permission_options, settled
from tenon.agent.client import Client
from tenon.agent.projects import Projects
from tenon.agent.slash_commands import offers, submit
from tenon.core import events
from tenon.core.approvals import Approval, ApprovalAnswer, Decision
from tenon.core.chat_input import SubmitResult
from tenon.core.drafts import NO_ATTACHMENTS
from tenon.core.reports import TaskState
from tenon.core.user_message import attachments_of
from tenon.text.display import one_line

AUTH_REQUIRED = -32000
INTERNAL_ERROR = -32603
_HANDLES = ("diff", "new", "resume")
_LEFT_TO_THE_EDITOR = ("/new", "/resume", "/unqueue")
_SILENCE_NOTICE_INTERVAL = 30  # seconds
_RESPONSE_HEAD_START = 0.05  # seconds; the editor must first have the response that names the session

logger = logging.getLogger(__name__)


class AcpSession:
    def __init__(
        self, editor: acp.Client, projects: Projects, root: Path, client: Client, *, terminals: bool
    ) -> None:
        self.id = ""
        self.mode: events.Mode = "act"
        self._editor = editor
        self._translator = EventTranslator(root, terminals=terminals)
        self._outbox = asyncio.Queue[Any]()
        self._jobs: set[asyncio.Task[None]] = set()
        self._permissions: dict[str, tuple[Approval, asyncio.Task[None]]] = {}  # by approval id
        self._prompts: set[asyncio.Task[schema.PromptResponse]] = set()
        # It gets the turn's ending, or None when the turn asks a question.
        self._pause = asyncio.Future[events.TurnEnded | None]()
        self._question: events.QuestionAsked | None = None
        self._is_live = False  # An event that comes earlier is a part of the history.
        self._is_known = asyncio.Event()  # to the editor, by the response to its request
        self._has_left = False
        self._cancelled = False
        self._silence_notices = 0
        self._title = ""
        self._returned = NO_ATTACHMENTS  # of a message that was taken back, for the next one
        client.on_event = self._on_event
        client.on_state = self._on_state
        self.agent = projects.join(root, client)
        self._spawn(self._deliver())

    # Opening and closing

    async def show(self, *, with_history: bool) -> None:
        """Show the task as it stands, and from then on all that happens in it."""
        self._is_live = False
        self._is_known.clear()
        for approval_id in list(self._permissions):
            self._withdraw_request(approval_id)
        try:
            snapshot = await self.agent.snapshot(self.id)
        finally:
            self._is_live = True
        self.mode = snapshot.state.mode
        self._title = snapshot.state.title
        for event in snapshot.events:
            if with_history:
                self.send(*self._translator.replay_updates(event))
            if isinstance(event, events.QuestionAsked) and event in self.agent.questions():
                self._question = event
        for task_id, approval in self.agent.approvals():
            if task_id == self.id:
                self._start_request(approval)
        self._report_view()
        await self._outbox.join()

    def announce(self) -> None:
        """Offer the commands, and ask for what waits. Call this just before the response that opens it."""
        self._spawn(self._announce())

    async def close(self) -> None:
        """End the turn and its background commands, and let every open prompt be answered."""
        try:
            self.cancel()
            await asyncio.gather(*self._prompts, self.agent.wait(self.id), return_exceptions=True)
            if self.agent.state(self.id):  # The task may have been deleted.
                await self.agent.stop_commands(self.id)
            await self._outbox.join()
        finally:
            self.leave()

    def leave(self) -> None:
        """Stop showing the task, whose turn goes on. A message that is on its way in still arrives."""
        if self._has_left:
            return
        self._has_left = True
        self.agent.detach()
        for job in self._jobs:
            job.cancel()
        # Nothing is delivered from now on, and no prompt may wait for that.
        while not self._outbox.empty():
            self._outbox.get_nowait()
            self._outbox.task_done()
        self._end_pause(None)

    # Prompts

    async def prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        running = asyncio.create_task(self._run_prompt(blocks))
        self._prompts.add(running)
        running.add_done_callback(self._prompt_ended)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            if not self._has_left:  # The editor has withdrawn the request.
                self.cancel()
            raise

    def cancel(self) -> None:
        self._cancelled = True
        self.agent.cancel(self.id)

    async def _run_prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        """The protocol has no questions. So one ends the prompt, and the next prompt answers it."""
        prompting_session.set(self.id)
        message = message_from(blocks, self.mode)
        message = replace(message, attachments=attachments_of(self._returned, message.attachments))
        if self._question:
            message = replace(message, text=self._question.option_for(message.text))
        self._cancelled = False
        self._renew_pause()
        self._report_view()
        submitted = await submit(self.agent, message, self.id, _HANDLES)
        await self._show_result(submitted)
        ending = None
        if submitted.sent and not self._has_left:
            if self._cancelled:  # The cancel came while the message was on its way in.
                self.agent.cancel(self.id)
            ending = await self._pause
        return await self._response(ending or events.TurnEnded("done"))

    def _prompt_ended(self, running: asyncio.Task[schema.PromptResponse]) -> None:
        self._prompts.discard(running)
        self._report_view()

    def _report_view(self) -> None:
        """Count the task as watched while a prompt is open. The protocol does not tell what is on screen."""
        if self._has_left:
            return
        self.agent.view(self.id)
        if not self._prompts:
            self.agent.view()

    async def _show_result(self, submitted: SubmitResult) -> None:
        if submitted.command == "diff":
            diff = await self.agent.diff(self.id)
            self.send(agent_message(fenced(diff or "This task has no changes.", "diff")))
        elif submitted.command:
            self.send(notice("Use your editor's own list of threads for that."))
        if submitted.notice:
            self.send(notice(submitted.notice))
        if submitted.draft:
            self.send(notice(f"You can send this next:\n{submitted.draft}"))
        if submitted.sent or submitted.draft:
            self._returned = submitted.attachments
        if submitted.attachments.note():
            self.send(notice(submitted.attachments.note()))

    async def _response(self, ending: events.TurnEnded) -> schema.PromptResponse:
        if ending.outcome == "limit" or ending.declined:
            self.send(notice(ending.error))
        await self._outbox.join()
        if self._cancelled or ending.outcome == "cancelled":
            return schema.PromptResponse(stop_reason="cancelled")
        if ending.declined:
            return schema.PromptResponse(stop_reason="refusal")
        if ending.outcome in ("failed", "misconfigured"):
            has_no_key = ending.key_problem in ("missing", "unavailable")
            raise RequestError(AUTH_REQUIRED if has_no_key else INTERNAL_ERROR, ending.error)
        return schema.PromptResponse(
            stop_reason="max_turn_requests" if ending.outcome == "limit" else "end_turn"
        )

    def _renew_pause(self) -> None:
        if self._pause.done():
            self._pause = asyncio.Future()

    def _end_pause(self, ending: events.TurnEnded | None) -> None:
        if not self._pause.done():
            self._pause.set_result(ending)

    # The task's events

    def _on_event(self, task_id: str, event: events.Event) -> None:
        if task_id != self.id:
            return
        match event:
            case events.TurnStarted():
                self._renew_pause()  # A message may have waited for the turn before to end.
            case events.QuestionAsked():
                self._question = event
                self._end_pause(None)
            case events.QuestionSettled():
                self._question = None
            case events.TurnEnded():
                self._end_pause(event)
        if self._is_live:
            self._show_event(event)

    def _show_event(self, event: events.Event) -> None:
        if self._is_left_to_the_prompt(event):
            self.send(*self._translator.live_updates(event))
        else:
            self.send(*self._translator.replay_updates(event))
        match event:
            case events.ApprovalAsked(approval):
                self._start_request(approval)
            case events.ApprovalSettled(approval_id, decision) if approval_id in self._permissions:
                approval = self._withdraw_request(approval_id)
                self.send(settled(approval, is_allowed=decision not in ("reject", "withdrawn")))

    def _is_left_to_the_prompt(self, event: events.Event) -> bool:
        """Tell whether the editor has these words from its own prompt, or will from the response to it."""
        if not self._prompts:
            return False
        if isinstance(event, events.TurnEnded):
            return True
        is_rejection_reason = isinstance(event, events.UserMessageEvent) and not event.queued
        return not is_rejection_reason and self.agent.last_sender(self.id) is self.agent.client

    def _on_state(self, state: TaskState) -> None:
        if state.task_id != self.id or not self._is_live:
            return
        if state.mode != self.mode:
            self.mode = state.mode
            self.send(schema.CurrentModeUpdate(current_mode_id=state.mode))
        if self._title and state.title != self._title:
            self.send(schema.SessionInfoUpdate(title=state.title))
        self._title = state.title
        notices_due = state.silent_for // _SILENCE_NOTICE_INTERVAL
        if notices_due > self._silence_notices:
            self.send(notice(f"{state.activity}."))
        self._silence_notices = notices_due

    # Permission requests

    def _start_request(self, approval: Approval) -> None:
        self._permissions[approval.id] = (approval, self._spawn(self._request_permission(approval)))

    def _withdraw_request(self, approval_id: str) -> Approval:
        approval, request = self._permissions.pop(approval_id)
        request.cancel()
        return approval

    async def _request_permission(self, approval: Approval) -> None:
        await self._is_known.wait()
        options = permission_options(approval)
        self.send(*self._translator.updates_before_request(approval))
        call = self._translator.permission_request(approval, self.agent.proposal(approval.id))
        await self._outbox.join()
        try:
            response = await self._editor.request_permission(
                session_id=self.id, tool_call=call, options=list(options.values())
            )
        except ConnectionError:
            return  # The approval waits for another window, or for this one to come back.
        except (RequestError, ValueError) as error:
            self._could_not_ask(approval, one_line(str(error)))
            return
        outcome = response.outcome
        if isinstance(outcome, schema.AllowedOutcome):
            self._answer(approval, outcome.option_id if outcome.option_id in options else "reject")
        elif self._prompts:  # An editor that only watches has no turn to cancel.
            self.cancel()

    def _could_not_ask(self, approval: Approval, cause: str) -> None:
        if self._prompts:
            self.send(notice(f"The editor could not ask you, so this was rejected ({cause})."))
            self._answer(approval, "reject")
        else:
            self.send(notice(f"The editor could not ask you ({cause}). Answer in `tenon attach {self.id}`."))

    def _answer(self, approval: Approval, decision: Decision) -> None:
        if self.agent.answer(approval.id, ApprovalAnswer(decision)):
            del self._permissions[approval.id]

    # Sending

    def send(self, *updates: Any) -> None:
        if self._has_left:
            return
        for update in updates:
            self._outbox.put_nowait(update)

    async def _announce(self) -> None:
        await asyncio.sleep(_RESPONSE_HEAD_START)
        self._is_known.set()
        await self.agent.connect_mcp()
        hint = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint="arguments, if any"))
        commands = [
            schema.AvailableCommand(name=command.text[1:], description=command.detail, input=hint)
            for command in await offers(self.agent, _HANDLES)
            if command.text not in _LEFT_TO_THE_EDITOR
        ]
        self.send(schema.AvailableCommandsUpdate(available_commands=commands))

    async def _deliver(self) -> None:
        while True:
            update = await self._outbox.get()
            try:
                await self._editor.session_update(session_id=self.id, update=update)
            except Exception:
                # A prompt's answer waits for the outbox, so one lost update must not stop it.
                logger.warning("An update did not reach the editor", exc_info=True)
            finally:
                self._outbox.task_done()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        return job
