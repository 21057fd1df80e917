"""Every call and attachment passes here. The gate follows `decide`, and asks the user if need be."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tenon.config.settings import Settings
from tenon.core.approvals import Approval, ApprovalAnswer
from tenon.core.errors import NotAllowed
from tenon.core.events import Notice, UserMessageEvent
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action, PreparedAction
from tenon.policy.decide import Allow, Ask, Policy, Refuse, Verdict, decide
from tenon.policy.hooks.hooks import Hooks
from tenon.policy.pending import PendingApprovals
from tenon.policy.saved_rules import add_folder_rules, folder_rules, rules_file
from tenon.task.records import AllowRulesAdded, CallsPaused
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds

Permit = Callable[[Action], Awaitable[ApprovalAnswer]]  # `PermissionGate.permit`, for one call


class Rejected(NotAllowed):
    """The user said no."""


class PermissionGate:
    def __init__(
        self, task: Task, settings: Settings, bounds: Bounds, pending: PendingApprovals, hooks: Hooks
    ) -> None:
        self._hooks = hooks
        self._task = task
        self._settings = settings
        self._bounds = bounds
        self._pending = pending

    async def run(self, prepared: PreparedAction, call_id: str = "") -> ToolOutcome:
        """Perform the action if it is permitted, and otherwise raise `NotAllowed`."""
        answer = await self.permit(prepared.action, call_id)
        return with_users_reason(await prepared.perform(answer), answer)

    async def permit(self, action: Action, call_id: str) -> ApprovalAnswer:
        """Return the approval of the action, asking the user if need be, or raise `NotAllowed`."""
        verdict = await self.verdict(action)
        if isinstance(verdict, Ask) and self._task.attended:
            if call_id and not action.ends_a_call:
                self._task.append(CallsPaused(True))
            async with self._task.owner.asking_lock:
                verdict = await self.verdict(action)  # Another subagent may have got an `Always` meanwhile.
                answer = await self._approval_of(action, verdict, call_id)
        else:
            answer = await self._approval_of(action, verdict, call_id)
        if self._task.state.calls_are_held:
            self._task.append(CallsPaused(False))
        return answer

    async def raise_if_refused(self, action: Action) -> None:
        verdict = await self.verdict(action)
        if isinstance(verdict, Refuse):
            raise verdict.error()

    async def verdict(self, action: Action) -> Verdict:
        """Return what `decide` says of the action. Nobody is asked."""
        task = self._task
        while True:
            granted = task.owner.state.allowed | folder_rules(task.workspace.project_root)
            allow_all = task.run_options.allow_all
            policy = Policy(task.mode, self._settings, self._bounds, task.workspace.files, granted, allow_all)
            if not action.command:
                return decide(action, policy)
            verdict = await asyncio.to_thread(decide, action, policy)
            # The user may have changed the mode while the thread ran.
            if task.mode == policy.mode:
                return verdict

    async def _approval_of(self, action: Action, verdict: Verdict, call_id: str) -> ApprovalAnswer:
        if isinstance(verdict, Allow):
            return ApprovalAnswer("approve")
        if isinstance(verdict, Refuse):
            raise verdict.error()

        approval = _approval_request(action, verdict, call_id)
        if not self._task.attended:
            raise self._refuse_unattended(approval, verdict)
        if action.tips and not verdict.always_ask:
            approval = replace(approval, tips=await action.tips())
        self._hooks.notify("permission_prompt", f"Tenon needs your permission: {one_line(approval.title)}")
        until_needless = action.until_saved if verdict.only_until_saved else None
        answer = await self._pending.approve(self._task, approval, until_needless, action.texts)
        if answer is None:
            # The user has saved, so the reason for the question is gone.
            action = replace(action, until_saved=None)
            return await self._approval_of(action, await self.verdict(action), call_id)
        self._act_on_answer(answer, verdict)
        return answer

    def _refuse_unattended(self, approval: Approval, ask: Ask) -> NotAllowed:
        reason = f"Refused, since nobody is there to approve it: {one_line(approval.title)}."
        remedy = "Pass --yes to allow it."
        if ask.always_ask:
            warnings = " ".join(approval.warnings)
            remedy = f"{warnings} Even --yes does not cover that: run Tenon in a terminal."
        if ask.is_outside:
            remedy += " Or add the folder with --add-dir."
        self._task.owner.warn_once(f"{reason} {remedy}")
        advice = f"{remedy} Do what you can without it, and tell the user."
        return NotAllowed(reason, advice=advice, for_user="not approved")

    def _act_on_answer(self, answer: ApprovalAnswer, ask: Ask) -> None:
        """Raise `Rejected` for a no, and save the rules of an `Always`."""
        task = self._task.owner
        if answer.reason:
            task.announce(UserMessageEvent(answer.reason))
        accepts_nothing = answer.hunks == () and not answer.changed
        if answer.decision == "reject" or accepts_nothing:
            advice = "Ask what they want, or go on without it."
            if answer.reason:
                advice = f"Their reason: {answer.reason}"
            raise Rejected("The user rejected this call, so nothing was done.", advice=advice)

        if ask.rules and answer.decision == "always_task":
            task.append(AllowRulesAdded(ask.rules))
        elif ask.rules and answer.decision == "always_folder":
            root = self._task.workspace.project_root
            add_folder_rules(root, ask.rules)
            text = f"This folder now allows {ask.always}. To take that back, edit {rules_file(root)}."
            task.announce(Notice(text, "info"))


def with_users_reason(result: ToolOutcome, answer: ApprovalAnswer) -> ToolOutcome:
    """Add to the result what the user said with their approval."""
    if not answer.reason:
        return result
    return replace(result, text=f"{result.text}\nThe user says: {answer.reason}")


def _approval_request(action: Action, ask: Ask, call_id: str) -> Approval:
    assert action.effect
    return Approval(
        id="",  # It gets one when it is sent.
        effect=action.effect,
        title=action.title,
        warnings=ask.concerns + action.warnings,
        diff=action.diff,
        files=action.files,
        unsaved=action.unsaved,
        always="" if action.is_language_server else ask.always,  # A plain yes to a server is remembered.
        call_id=call_id,
        deleted=action.deleted,
        subject=action.subject or action.title,
    )
