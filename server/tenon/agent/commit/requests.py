"""What a client can ask for: the plan of a task's commit, and a draft of its message."""

import asyncio
import contextlib

from tenon.agent.client import Client
from tenon.agent.commit.drafting import ask_for_message, message_in
from tenon.agent.commit.planning import plan_commit
from tenon.agent.commit.recording import CommitPlan
from tenon.agent.tasks.runner import TaskRunner
from tenon.core.client_environment import use_environ
from tenon.core.errors import TenonError
from tenon.core.reports import CommitReport
from tenon.task.context_window import ContextWindow
from tenon.task.task import Task
from tenon.task.usage import record_usage


async def plan_for(runner: TaskRunner, client: Client, task: Task, *, doubtful: bool) -> CommitPlan:
    client.require_user("commit for the user")
    async with runner.between_turns(task, client):
        return await plan_commit(task, doubtful=doubtful)


async def draft_for(runner: TaskRunner, client: Client, task: Task, *, doubtful: bool) -> CommitReport:
    """Say what a commit would hold. If the model fails, the message is empty and the report says why."""
    plan = await plan_for(runner, client, task, doubtful=doubtful)
    try:
        message = await _draft_message(runner, client, task, plan) if plan.entries else ""
    except TenonError as error:
        return plan.report("", f"There is no draft, so write the message yourself. {error}")
    return plan.report(message)


async def _draft_message(runner: TaskRunner, client: Client, task: Task, plan: CommitPlan) -> str:
    project = runner.project
    settings, _ = await asyncio.to_thread(project.settings_for, client, task)
    with use_environ(client.environment):
        model = await project.models_for(client).get(settings, project.root)
        project.workspace().secrets.add_keys(client.keys.in_use(settings, settings.suggest))
        limits = await model.limits()
        window = ContextWindow(model.name, settings.context_window or limits.window, task.state)
        reply = await ask_for_message(task, project.workspace(), plan, model, window.tokens)
    with contextlib.suppress(TenonError):  # A turn may have begun meanwhile.
        async with runner.between_turns(task, client):
            record_usage(task, settings, window, reply, fills_context=False)
    return message_in(reply)
