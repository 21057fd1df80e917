"""Results that were too long to send whole, as files that the model's tools can read."""

import hashlib
from pathlib import Path

from tenon.config.directories import make_private_dir, project_dir

MOST_BYTES = 200 * 2**20  # for a task; beyond that, the oldest go


def output_folder(root: Path, task_id: str) -> Path:
    return project_dir(root) / "output" / task_id


def save_output(folder: Path, text: str) -> Path:
    """Save the text, and return its file. This writes to the disk, so call it in a thread."""
    return save_file(folder, text.encode(errors="replace"), "txt")


def save_file(folder: Path, data: bytes, extension: str) -> Path:
    path = make_private_dir(folder) / f"{hashlib.sha256(data).hexdigest()[:8]}.{extension}"
    path.write_bytes(data)
    size = 0
    newest_first = sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime)
    for file in newest_first:
        size += file.stat().st_size
        if size > MOST_BYTES and file != path:
            file.unlink()
    return path
