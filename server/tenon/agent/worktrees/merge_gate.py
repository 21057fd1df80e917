"""Takes a merge through the gate. The user's request approves it, but rules, hooks and bounds still hold."""

import asyncio
from dataclasses import replace

from tenon.agent.client import Client
from tenon.agent.project import Project
from tenon.agent.worktrees.merge_plan import LeftOut, MergePlan, names_of
from tenon.agent.worktrees.steps import target_of
from tenon.config.keys import secret_variables
from tenon.policy.action import Action
from tenon.policy.decide import Ask, Policy, Refuse, decide
from tenon.policy.hooks.hooks import Hooks, ValidatedToolCall
from tenon.policy.hooks.loader import load_hooks
from tenon.task.records import CallsPaused
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.checkpoints.changes import decoded
from tenon.workspace.worktrees.changes import Change

_EDIT_TOOLS = ("write_to_file", "replace_in_file", "move_file", "delete_file")


class MergeGate:
    def __init__(self, project: Project, client: Client, task: Task, *, takes_protected: bool) -> None:
        """This reads the settings and hooks from the disk, so call it in a thread."""
        settings, _ = project.settings_for(client, task)
        workspace = target_of(project, task)
        self.root = workspace.root
        self.bounds = workspace.bounds(client.other_folders)
        self.protected: list[str] = []  # the files that were held back for the user's explicit word
        self._policy = Policy("act", settings, self.bounds, workspace.files, granted={"edit"})
        hidden = secret_variables(settings, settings.suggest)
        self._hooks = Hooks(task, load_hooks(project.root).hooks, hidden, self.bounds)
        self._task = task
        self._takes_protected = takes_protected

    async def held_back(self, plan: MergePlan) -> list[LeftOut]:
        """Return the changes of the plan that may not be made."""
        actions = {change: self._action(change) for change in plan.writes}
        if any(map(self._hooks.cover, _EDIT_TOOLS)):
            for change, action in actions.items():
                actions[change], _ = await self._hooks.before(_as_call(change), action)
            self._task.append(CallsPaused(False))
        return await asyncio.to_thread(self._decide_all, actions)

    def _action(self, change: Change) -> Action:
        return Action("edit", f"Merge {change.name}", tuple(self.root / name for name in names_of(change)))

    def _decide_all(self, actions: dict[Change, Action]) -> list[LeftOut]:
        held = []
        for change, action in actions.items():
            match decide(action, self._policy):
                case Refuse(reason):
                    held.append(LeftOut(change, one_line(reason, 600)))
                case Ask() if not self._takes_protected:
                    concerns = dict.fromkeys(self.bounds.concern(path, writing=True) for path in action.paths)
                    reasons = [f"it {concern}." for concern in concerns if concern]
                    held.append(LeftOut(change, " ".join([*reasons, *action.warnings])))
                    self.protected.append(change.name)
        return held


def _as_call(change: Change) -> ValidatedToolCall:
    """Describe a change to the hooks as the call that a model would make for it."""
    new = decoded(change.after)
    text = new.text if new else ""
    call = ValidatedToolCall("merge", "delete_file", {"path": change.name})
    if change.moved_from:
        return replace(call, tool="move_file", arguments={"path": change.moved_from, "new_path": change.name})
    if change.after is None:
        return call
    if change.before is None:
        return replace(call, tool="write_to_file", arguments={"path": change.name, "content": text})
    return replace(call, tool="replace_in_file", arguments={"path": change.name, "diff": text, "all": False})
