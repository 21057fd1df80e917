"""Checks a message for a turn that another client began. The turn keeps that client's settings."""

from tenon.agent.client import Client
from tenon.agent.project import Project
from tenon.core.errors import UsageError
from tenon.task.task import Task

_COMPARED = ("provider", "model", "auto_approve", "allow_commands", "max_cost", "sandbox")


def admit_to_turn(project: Project, task: Task, sender: Client, beginner: Client) -> None:
    """Refuse a message that must not join the turn, and warn of one that gets other settings than its own."""
    if sender is beginner:
        if project.pending.open_question(task.id):
            sender.require_user("answer a question")
        return
    sender.require_user("write to a turn that another window began")
    if sender.run_options.answer_schema not in ("", beginner.run_options.answer_schema):
        raise UsageError(
            "This task's running turn began without that schema, so the message was not sent. "
            "Wait for the turn's end, or cancel it."
        )
    try:
        own, _ = project.settings_for(sender, task)
        in_force, _ = project.settings_for(beginner, task)
    except UsageError:
        return  # The turn has read its settings already, and the next one reports the fault.
    if sender.flags.get("sandbox") and not in_force.sandbox:
        raise UsageError(
            "Another window began this turn without the sandbox, so the message was not sent. "
            "Wait for the turn's end, or cancel it."
        )
    different = [f"`{name}`" for name in _COMPARED if getattr(own, name) != getattr(in_force, name)]
    if sender.run_options.allow_all != beginner.run_options.allow_all:
        different.append("choice of `--allow-all`")
    if not set(sender.other_folders) <= set(beginner.other_folders):
        different.append("folders")
    if different:
        task.warn_once(f"This turn keeps the {', '.join(different)} of the window that began it.")
