"""Reads the user's files and opens the model, as a turn begins."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial

from tenon.agent.client import Client
from tenon.agent.project import Project
from tenon.agent.task_settings import explain_choices, record_choices
from tenon.agent.trust_prompt import untrusted_in
from tenon.agent.turns.anthropic_workspace import WorkspaceAskingModel
from tenon.agent.turns.subagents import with_role
from tenon.agent.turns.turn import Turn, TurnConfig
from tenon.config.settings import Settings
from tenon.config.trust import SkippedWarning
from tenon.context.customizations.registry import load_customizations
from tenon.core.events import Notice
from tenon.core.results import ToolOutcome
from tenon.mcp.hub import McpHub
from tenon.models import prices
from tenon.models.model import Model, TokenLimits
from tenon.models.providers import preload
from tenon.policy.gate import Permit
from tenon.policy.hooks.loader import load_hooks
from tenon.task.saved_output import output_folder
from tenon.task.task import Task
from tenon.tools.proposals import SubagentProposal
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.store import require_git

RunSubagent = Callable[[TurnConfig, SubagentProposal, str, Permit], Awaitable[ToolOutcome]]  # as `Delegate`


async def prepare_turn(project: Project, client: Client, task: Task, run_subagent: RunSubagent) -> Turn:
    """Put a turn together, with the settings and keys of the client that began it."""
    settings, warnings = project.settings_for(client, task)
    _warn(task, client, warnings)
    await _tell_of_untrusted_files(project, client, task)
    require_git()
    task.enter_environment()
    bounds = task.workspace.bounds(client.other_folders)
    task.workspace.secrets.cover(bounds)

    # The turn holds its own servers, so no change of the client's or another's ends one under a call.
    mcp = project.new_mcp_hub()
    job = asyncio.current_task()
    assert job
    job.add_done_callback(lambda _: mcp.release())

    # The MCP servers start while the rest is being prepared.
    connecting = asyncio.create_task(project.connect_mcp(client, mcp))
    try:
        config = await _load_config(project, client, task, settings, bounds, mcp)
        _settle_choices(project, client, task, config)
        model, limits = await _open_model(project, client, task, settings)
        _warn(task, client, await connecting)
    finally:
        connecting.cancel()
    return Turn(task, config, model, limits, project.pending, partial(run_subagent, config))


async def prepare_subagent_turn(
    project: Project, client: Client, task: Task, run_subagent: RunSubagent, parent_config: TurnConfig
) -> Turn:
    """Put a subagent's turn together. It has what its parent began with, whatever has changed since."""
    assert task.role
    config = replace(parent_config, settings=with_role(parent_config.settings, task.role))
    if task.worktree:
        # It gets no other folder, since only what it changes in its worktree comes back.
        config = replace(config, bounds=task.workspace.bounds())
        config.bounds.readable = parent_config.bounds.readable
        task.workspace.secrets.cover(config.bounds)
    model, limits = await _open_model(project, client, task, config.settings)
    return Turn(task, config, model, limits, project.pending, partial(run_subagent, config))


async def _load_config(
    project: Project, client: Client, task: Task, settings: Settings, bounds: Bounds, mcp: McpHub
) -> TurnConfig:
    workspace = task.workspace
    customizations, hook_files = await asyncio.to_thread(
        lambda: (load_customizations(project.root, bounds.original), load_hooks(project.root))
    )
    _warn(task, client, [*customizations.warnings(), *hook_files.warnings])
    bounds.readable = {output_folder(project.root, task.id), *customizations.readable_places()}
    sandbox = await workspace.sandbox.backend(bounds) if settings.sandbox else None
    if sandbox and sandbox.problem:
        _warn(task, client, [f"The sandbox is off, so commands ask as usual. {sandbox.problem}"])
        sandbox = None
    return TurnConfig(settings, bounds, customizations, hook_files.hooks, sandbox, mcp)


def _settle_choices(project: Project, client: Client, task: Task, config: TurnConfig) -> None:
    """Log the task's model and sandbox, and say where they are not what the user may expect."""
    choices = task.state.choices
    if choices.sandbox and config.sandbox is None:
        task.announce(Notice("This task has the sandbox, but this turn's commands run outside it."))
    for notice in explain_choices(project.root, client, choices, config.settings):
        subject = f"{task.id} {notice.text}"
        if subject not in client.shown_warnings:
            client.shown_warnings.add(subject)
            task.announce(notice)
    record_choices(task, client, is_sandboxed=config.sandbox is not None)


async def _open_model(
    project: Project, client: Client, task: Task, settings: Settings
) -> tuple[Model, TokenLimits]:
    models = project.models_for(client)
    model = await models.get(settings, project.root, task.emit)
    task.workspace.secrets.add_keys(client.keys.in_use(settings, settings.suggest))
    if task.attended and settings.provider == "anthropic" and not settings.anthropic_workspace:
        model = WorkspaceAskingModel(model, models, settings, task, project.pending)
    await task.restore_seen()
    if prices.needs_library(settings, model.name):
        preload(prices.LIBRARY)
    return model, await model.limits()


async def _tell_of_untrusted_files(project: Project, client: Client, task: Task) -> None:
    """Say in each task what is skipped, and again whenever those files change."""
    card, _ = await asyncio.to_thread(untrusted_in, project.root)
    if card is None:
        return
    subject = f"{task.id} {card.digest}"
    if subject not in client.shown_warnings:
        client.shown_warnings.add(subject)
        task.announce(Notice(f"{card.summary} To see it and decide, run `tenon trust`.", topic="untrusted"))


def _warn(task: Task, client: Client, warnings: Iterable[str]) -> None:
    """Announce the warnings that this client has not had yet."""
    for warning in warnings:
        if warning not in client.shown_warnings and not isinstance(warning, SkippedWarning):
            client.shown_warnings.add(warning)
            task.announce(Notice(warning))
