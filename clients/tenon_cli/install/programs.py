"""Runs the editors' and Node's programs for an installation."""

import subprocess
from pathlib import Path

from tenon.core.errors import TenonError

_TIMEOUT_MINUTES = 10
_LINES_SHOWN = 20


def run_program(*command: str, folder: Path | None = None, advice: str) -> str:
    """Return a program's output. If it fails, raise an error with its last lines and the advice."""
    name = " ".join([Path(command[0]).name, *command[1:]])
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_MINUTES * 60,
        )
    except OSError as error:
        raise TenonError(f"{command[0]} cannot be run: {error.strerror}. {advice}") from error
    except subprocess.TimeoutExpired as error:
        raise TenonError(f"`{name}` did not end within {_TIMEOUT_MINUTES} minutes. {advice}") from error
    if result.returncode != 0:
        lines = [*result.stdout.splitlines(), *result.stderr.splitlines()][-_LINES_SHOWN:]
        quoted = "".join(f"  {line}\n" for line in lines)
        raise TenonError(f"`{name}` failed with exit code {result.returncode}.\n{quoted}{advice}")
    return result.stdout.strip()
