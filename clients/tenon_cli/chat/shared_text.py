"""What both chats say and understand."""

from pathlib import Path

from tenon import __version__
from tenon_cli.views.view import EventView

CHAT_COMMANDS = ("changes", "diff", "help", "quit")
SCREEN_COMMANDS = (*CHAT_COMMANDS, "setup")
QUIT_WORDS = ("/quit", "/exit", "quit", "exit")


def greet(view: EventView, root: Path) -> None:
    view.note(f"Tenon {__version__} in {root}", "bold")
    view.note("Say what to do. /help lists the commands, and Ctrl-D leaves.")


def say_goodbye(view: EventView, task_id: str | None) -> None:
    if task_id:
        view.note(f"To come back to this task: tenon --resume {task_id}")
