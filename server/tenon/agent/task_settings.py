"""The model and the sandbox, which belong to a task whichever client continues it."""

from dataclasses import replace
from pathlib import Path

from tenon.agent.client import Client
from tenon.config.settings import Settings, load_settings
from tenon.core.events import Notice
from tenon.task.records import SettingsChosen
from tenon.task.task import Task
from tenon.text.display import one_line


def settings_of(root: Path, client: Client, task_choices: SettingsChosen) -> tuple[Settings, list[str]]:
    """Return the settings of a client's turn in a task, with warnings. This reads the disk.

    The client's flags come first, then the task's choices, and then those that the client made elsewhere.
    """
    settings, warnings = load_settings(root, client.editor_settings, client.flags)
    chosen: dict[str, object] = {}
    for choices in (client.choices, task_choices):
        if _has_model_for(choices, settings):
            chosen["model"] = choices.model
        if choices.sandbox is not None:
            chosen["sandbox"] = choices.sandbox
    if client.choices.sandbox:  # A window that has turned the sandbox on has it in every task.
        chosen["sandbox"] = True
    if not chosen:
        return settings, warnings
    return load_settings(root, client.editor_settings, {**chosen, **client.flags})


def with_model(choices: SettingsChosen, model: str, settings: Settings) -> SettingsChosen:
    return replace(choices, model=model, provider=settings.provider, base_url=settings.base_url)


def record_choices(task: Task, client: Client, *, is_sandboxed: bool) -> None:
    """Log what the task keeps from this turn: its sandbox, and what the window chose before it began."""
    choices = task.state.choices
    if task.state.turns == 1 and choices == SettingsChosen():
        choices = client.choices
    if is_sandboxed:
        choices = replace(choices, sandbox=True)
    if choices != task.state.choices:
        task.append(choices)


def explain_choices(root: Path, client: Client, choices: SettingsChosen, settings: Settings) -> list[Notice]:
    """Return a notice for each way in which a task's choices and this client's own settings disagree."""
    if choices == SettingsChosen():
        return []
    own, _ = settings_of(root, client, SettingsChosen())
    model = one_line(choices.model)
    notices = []
    if settings.model != own.model:
        notices.append(Notice(f"This task keeps its model, {model}. /model chooses another.", "info"))
    elif choices.model and not _has_model_for(choices, settings):
        notices.append(Notice(f"This task's model, {model}, is another service's, so it is not used here."))
    if settings.sandbox and not own.sandbox:
        notices.append(Notice("This task stays in the sandbox. /sandbox off ends that.", "info"))
    elif own.sandbox and not settings.sandbox:
        notices.append(Notice("The sandbox was turned off for this task. /sandbox turns it on."))
    return notices


def _has_model_for(choices: SettingsChosen, settings: Settings) -> bool:
    """Tell whether a model was chosen for this service. One service's names mean nothing to another."""
    is_same_service = choices.provider == settings.provider and choices.base_url == settings.base_url
    return bool(choices.model) and is_same_service
