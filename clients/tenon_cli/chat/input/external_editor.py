"""Lets the user change a text in their own editor."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.text.encoding import decode


async def edit_externally(text: str, name: str) -> str:
    """Return the text as the user leaves it. Its file gets the name, so the editor knows the language."""
    path = keep_in_file(text, name)
    try:
        command = _command()
        exit_code = await asyncio.to_thread(subprocess.call, [*command, str(path)])
        if exit_code:
            raise UsageError(f"{command[0]} ended with exit code {exit_code}, so nothing was changed.")
        return decode(path.read_bytes())[0]
    except (OSError, ValueError) as error:
        raise UsageError(f"The editor did not work: {error}. Check VISUAL and EDITOR.") from None
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


def keep_in_file(text: str, name: str) -> Path:
    path = Path(tempfile.mkdtemp(prefix="tenon-"), Path(name).name)
    path.write_bytes(text.encode(errors="replace"))
    return path


def _command() -> list[str]:
    on_windows = sys.platform == "win32"
    chosen = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    chosen = chosen or ("notepad" if on_windows else "vi")
    program = shutil.which(chosen)  # Its path may have spaces.
    if program:
        return [program]
    first, *rest = (word.strip('"') for word in shlex.split(chosen, posix=not on_windows))
    return [shutil.which(first) or first, *rest]
