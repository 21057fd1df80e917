"""All that an editor's adapter needs of the disk. `tenon serve` loads it first, so it imports little."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from tenon.config.directories import make_private_dir, project_dir
from tenon.core.errors import ToolError
from tenon.text.encoding import decode
from tenon.workspace.checkpoints.concurrent_writes import note_marks, note_save
from tenon.workspace.disk import read_file, replace_file, spelling_key, stamp_of, time_of

# An adapter uses these just as the workspace does.
__all__ = ["note_save", "read_file", "replace_file", "spelling_key", "stamp_of", "time_of"]

TASK_FOLDER = ".tenon/chat"


def text_on_disk(path: Path) -> str | None:
    """Return the file's text, which is empty if there is no such file, or None if it cannot be read."""
    try:
        text, _ = decode(read_file(path) or b"")
    except (OSError, ToolError):
        return None
    return text


def note_file_operations(*, created: Iterable[Path], deleted: Iterable[Path]) -> None:
    """Record what the user made or deleted in the editor, so that no undo takes it for a command's work."""
    note_marks(created, "came", late=True)
    note_marks(deleted, "went", late=True)


def create_private_file(root: Path, folder_name: str, file_name: str, text: str) -> Path | None:
    """Create a file that git ignores, unless it exists. Return None if there is no writable place for it.

    It lies inside the project if possible, since editors give a file outside it to another server.
    """
    for folder in (root / folder_name, project_dir(root) / folder_name):
        path = folder / file_name
        ignore_file = folder / ".gitignore"
        # A cloned project's link must not lead the writing elsewhere.
        if any(entry.is_symlink() for entry in (folder.parent, folder, ignore_file, path)):
            continue
        with contextlib.suppress(OSError):
            make_private_dir(folder)
            ignore_file.write_bytes(b"*\n")
            if not path.exists():
                path.write_bytes(text.encode())
            return path
    return None


def remove_task_document(root: Path, task_id: str) -> None:
    """Remove the Markdown document in which an editor without a plugin has shown a task."""
    for folder in (root / TASK_FOLDER, project_dir(root) / TASK_FOLDER):
        if not (folder.is_symlink() or folder.parent.is_symlink()):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                (folder / f"{task_id}.md").unlink()


def is_stored_for(root: Path, path: Path) -> bool:
    """Return whether the path lies in Tenon's own data for that project."""
    return path.is_relative_to(project_dir(root))
