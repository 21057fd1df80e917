"""Every call and attachment passes here. The gate follows `decide`, and asks the user if need be."""

import asyncio
from dataclasses import replace

from tenon.config.settings import Settings
from tenon.core.approvals import Approval, ApprovalAnswer
from tenon.core.errors import NotAllowed, ToolError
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
        """Performs the action, or raises `ToolError` with the reason why not."""
        answer = await self.permit(prepared.action, call_id)
        result = await prepared.perform(answer)
        return (
            replace(result, text=f"{result.text}\nThe user says: {answer.reason}")
            if answer.reason
            else result
        )

    async def verdict(self, action: Action) -> Verdict:
        task, state, workspace = self._task, self._task.owner.state, self._task.workspace
        while True:
            granted = state.allowed | folder_rules(workspace.project_root)
            policy = Policy(task.mode, self._settings, self._bounds, workspace.files, granted)
            if not action.command:
                return decide(action, policy)
            verdict = await asyncio.to_thread(decide, action, policy)
            if task.mode == policy.mode:
                return verdict

    async def permit(self, action: Action, call_id: str) -> ApprovalAnswer:
        """For a further step within an action that has passed. It raises as `run` does."""
        answer = await self._answer_for(action, call_id)
        if self._task.state.calls_are_held:
            self._task.append(CallsPaused(False))
        return answer

    async def _answer_for(self, action: Action, call_id: str) -> ApprovalAnswer:
        match verdict := await self.verdict(action):
            case Allow():
                return ApprovalAnswer("approve")
            case Refuse():
                raise verdict.error()
        assert action.effect
        approval = Approval(
            "",
            action.effect,
            action.title,
            verdict.concerns + action.warnings,
            action.diff,
            action.files,
            action.unsaved,
            verdict.always,
            call_id,
            action.deleted,
            action.subject or action.title,
        )
        if not self._task.attended:
            raise self._unanswerable(approval, verdict)
        if call_id:
            self._task.append(CallsPaused(True))
        if action.offer and not verdict.always_ask:
            approval = replace(approval, warnings=approval.warnings + await action.offer())
        self._hooks.notify("permission_prompt", f"Tenon needs your permission: {one_line(approval.title)}")
        needless = action.until_saved if verdict.only_until_saved else None
        answer = await self._pending.approve(self._task, approval, needless, action.texts)
        if answer is None:
            return await self._answer_for(replace(action, until_saved=None), call_id)
        self._follow(answer, verdict)
        return answer

    def _unanswerable(self, approval: Approval, ask: Ask) -> ToolError:
        way_out = "Pass --yes to allow it."
        if ask.always_ask:
            way_out = (
                f"{' '.join(approval.warnings)} Even --yes does not cover that: run Tenon in a terminal."
            )
        reason = f"Refused, since nobody is there to approve it: {one_line(approval.title)}."
        self._task.owner.warn_once(f"{reason} {way_out}")
        return NotAllowed(
            reason,
            advice=f"{way_out} Do what you can without it, and tell the user.",
            for_user="not approved",
        )

    def _follow(self, answer: ApprovalAnswer, ask: Ask) -> None:
        task, root = self._task.owner, self._task.workspace.project_root
        if answer.reason:
            task.announce(UserMessageEvent(answer.reason))
        if answer.decision == "reject" or (answer.hunks == () and not answer.changed):
            advice = (
                f"Their reason: {answer.reason}"
                if answer.reason
                else "Ask what they want, or go on without it."
            )
            raise Rejected("The user rejected this call, so nothing was done.", advice=advice)
        if ask.rules and answer.decision == "always_task":
            task.append(AllowRulesAdded(ask.rules))
        elif ask.rules and answer.decision == "always_folder":
            add_folder_rules(root, ask.rules)
            told = f"This folder now allows {ask.always}. To take that back, edit {rules_file(root)}."
            task.announce(Notice(told, "info"))
