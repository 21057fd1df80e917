"""Finds VS Code and the editors that are built from it."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple


class Editor(NamedTuple):
    command: str
    mac_app: str | None = None
    windows_folder: str | None = None


# The first that is installed gets the extension.
EDITORS = (
    Editor("code", "Visual Studio Code.app", "Microsoft VS Code/bin"),
    Editor("code-insiders", "Visual Studio Code - Insiders.app", "Microsoft VS Code Insiders/bin"),
    Editor("codium", "VSCodium.app", "VSCodium/bin"),
    Editor("cursor", "Cursor.app", "cursor/resources/app/bin"),
    Editor("code-server"),
)


def find_editors() -> dict[str, str]:
    """Return the program of each installed editor, by the name of its command."""
    found = {}
    for editor in EDITORS:
        program = _find(editor)
        if program:
            found[editor.command] = os.path.abspath(program)
    return found


def _find(editor: Editor) -> str | None:
    for candidate in (editor.command, *usual_places(editor, sys.platform)):
        program = shutil.which(str(candidate))
        if program:
            return program
    return None


def usual_places(editor: Editor, platform: str) -> list[Path]:
    """Return where the editor's installer puts its command, which it often leaves off PATH."""
    if platform == "darwin" and editor.mac_app:
        applications = (Path("/Applications"), Path.home() / "Applications")
        folders = [folder / editor.mac_app / "Contents/Resources/app/bin" for folder in applications]
        # Inside its bundle, Insiders calls its command `code`.
        return [folder / name for folder in folders for name in (editor.command, "code")]
    if platform == "win32" and editor.windows_folder:
        for_user = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "Programs")
        for_everyone = Path(os.environ.get("PROGRAMFILES") or "C:/Program Files")
        return [root / editor.windows_folder / f"{editor.command}.cmd" for root in (for_user, for_everyone)]
    return []
