"""The folder that a command works on."""

from pathlib import Path

from tenon.core.errors import UsageError


def working_folder() -> Path:
    try:
        return Path.cwd().resolve()
    except FileNotFoundError:
        raise UsageError("The current folder has been deleted. Go to your project with `cd`.") from None
