"""One session, which is one task, with an agent of its own."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema

from tenon.acp.prompts import message_from
from tenon.acp.updates import EventTranslator, agent_message, fenced, notice
from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.agent.slash_commands import offers, submit
from tenon.core import events
from tenon.core.approvals import Approval, ApprovalAnswer, Decision
from tenon.core.editor import Editor
from tenon.core.reports import TaskState
from tenon.text.display import one_line

AUTH_REQUIRED = -32000
INTERNAL_ERROR = -32603
_HANDLES = ("diff", "new", "resume")
_LEFT_TO_THE_EDITOR = ("/new", "/resume", "/cancel", "/unqueue")
_SILENCE_NOTICE_INTERVAL = 30  # seconds
_LAST_UPDATES_LIMIT = 1  # seconds; a client that has stopped reading must not hold up a close

logger = logging.getLogger(__name__)


class AcpSession:
    def __init__(self, client: acp.Client, root: Path, editor: Editor | None, *, terminals: bool) -> None:
        self.id = ""
        self.mode: events.Mode = "act"
        self.agent = Agent.open(
            root, Client(editor=editor, attended=True, on_event=self._on_event, on_state=self._on_state)
        )
        self._client = client
        self._translator = EventTranslator(self.agent.root, terminals=terminals)
        self._outbox = asyncio.Queue[Any]()
        self._jobs: dict[object, asyncio.Task[None]] = {}
        self._prompts: set[asyncio.Task[schema.PromptResponse]] = set()
        self._closed = asyncio.Event()
        self._prompt_done = asyncio.Event()  # The turn has ended, or asks a question.
        self._ending: events.TurnEnded | None = None
        self._cancelled = False
        self._silence_notices = 0
        self._delivery = asyncio.create_task(self._deliver())

    async def replay(self) -> None:
        for event in await self.agent.history(self.id):
            self.send(*self._translator.replay_updates(event))
        state = self.agent.state(self.id)
        self.mode = state.mode if state else "act"
        await self._outbox.join()

    def announce_commands(self) -> None:
        async def announce() -> None:
            await asyncio.sleep(0.05)  # The client must first have the response that names the session.
            await self.agent.connect_mcp()
            hint = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint="arguments, if any"))
            commands = [
                schema.AvailableCommand(name=command.text[1:], description=command.detail, input=hint)
                for command in await offers(self.agent, _HANDLES)
                if command.text not in _LEFT_TO_THE_EDITOR
            ]
            self.send(schema.AvailableCommandsUpdate(available_commands=commands))

        self._spawn("commands", announce())

    async def set_mode(self, mode: events.Mode) -> None:
        await self.agent.set_mode(self.id, mode)

    async def prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        """Answer a prompt. If the session closes meanwhile, the answer is that it was cancelled."""
        running = asyncio.create_task(self._run_prompt(blocks))
        self._prompts.add(running)
        running.add_done_callback(self._prompts.discard)
        try:
            return await running
        except asyncio.CancelledError:
            request = asyncio.current_task()
            if request and request.cancelling():
                raise
        # The turn's last updates must reach the client before the answer.
        await self._closed.wait()
        return schema.PromptResponse(stop_reason="cancelled")

    async def _run_prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        """The protocol has no questions. So one ends the prompt, and the next prompt answers it."""
        message = message_from(blocks, self.mode)
        questions = self.agent.questions()
        if questions:
            message = replace(message, text=questions[0].option_for(message.text))
        self._prompt_done.clear()
        self._ending = None
        self._cancelled = False
        submitted = await submit(self.agent, message, self.id, _HANDLES)
        if submitted.command == "diff":
            diff = await self.agent.diff(self.id)
            self.send(agent_message(fenced(diff or "This task has no changes.", "diff")))
        elif submitted.command:
            self.send(notice("Use your editor's own list of threads for that."))
        if submitted.notice:
            self.send(notice(submitted.notice))
        if submitted.draft:
            self.send(notice(f"Its message was:\n{submitted.draft}"))
        if submitted.sent:
            if self._cancelled:  # The cancel came while the message was on its way in.
                self.agent.cancel(self.id)
            try:
                await self._prompt_done.wait()
            except asyncio.CancelledError:
                self.cancel()
                raise
        return await self._response()

    def cancel(self) -> None:
        self._cancelled = True
        self.agent.cancel(self.id)

    def send(self, *updates: Any) -> None:
        for update in updates:
            self._outbox.put_nowait(update)

    async def close(self) -> None:
        """End the turn and the session's processes, and let every waiting prompt be answered."""
        work = [*self._prompts, *self._jobs.values()]
        for job in work:
            job.cancel()
        try:
            await asyncio.gather(*work, return_exceptions=True)
            await self.agent.close()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._outbox.join(), _LAST_UPDATES_LIMIT)
        finally:
            self._delivery.cancel()
            self._closed.set()

    async def _response(self) -> schema.PromptResponse:
        ending = self._ending or events.TurnEnded("done")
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

    def _on_event(self, task_id: str, event: events.Event) -> None:
        self.send(*self._translator.live_updates(event))
        match event:
            case events.ApprovalAsked(approval):
                self._spawn(approval.id, self._request_permission(approval))
            case events.ApprovalSettled(approval_id) if approval_id in self._jobs:
                self._jobs[approval_id].cancel()
            case events.QuestionAsked() | events.TurnEnded():
                self._ending = event if isinstance(event, events.TurnEnded) else None
                self._prompt_done.set()

    def _on_state(self, state: TaskState) -> None:
        if state.mode != self.mode:
            self.mode = state.mode
            self.send(schema.CurrentModeUpdate(current_mode_id=state.mode))
        notices_due = state.silent_for // _SILENCE_NOTICE_INTERVAL
        if notices_due > self._silence_notices:
            self.send(notice(f"{state.activity}."))
        self._silence_notices = notices_due

    async def _request_permission(self, approval: Approval) -> None:
        choices: dict[Decision, tuple[str, Any]] = {"approve": ("Allow", "allow_once")}
        if approval.always:
            choices["always_task"] = (f"Allow {approval.always} in this task", "allow_always")
            choices["always_folder"] = (f"Allow {approval.always} in this folder", "allow_always")
        choices["reject"] = ("Reject", "reject_once")
        options = [
            schema.PermissionOption(option_id=key, name=name, kind=kind)
            for key, (name, kind) in choices.items()
        ]
        self.send(*self._translator.updates_before_request(approval))
        call = self._translator.permission_request(approval, self.agent.proposal(approval.id))
        await self._outbox.join()
        try:
            response = await self._client.request_permission(
                session_id=self.id, tool_call=call, options=options
            )
            outcome = response.outcome
        except (RequestError, ValueError) as error:
            self.send(notice(f"The editor could not ask you, so this was rejected ({one_line(str(error))})."))
            outcome = schema.AllowedOutcome(option_id="reject")
        if isinstance(outcome, schema.AllowedOutcome):
            decision: Decision = outcome.option_id if outcome.option_id in choices else "reject"
            self.agent.answer(approval.id, ApprovalAnswer(decision))
        else:
            self.cancel()

    async def _deliver(self) -> None:
        while True:
            update = await self._outbox.get()
            try:
                await self._client.session_update(session_id=self.id, update=update)
            except Exception:
                # A prompt's answer waits for the outbox, so one lost update must not stop it.
                logger.warning("An update did not reach the editor", exc_info=True)
            self._outbox.task_done()

    def _spawn(self, key: object, work: Coroutine[Any, Any, None]) -> None:
        job = asyncio.create_task(work)
        self._jobs[key] = job
        job.add_done_callback(lambda _: self._jobs.pop(key, None))
