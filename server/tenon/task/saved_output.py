"""Results that were too long to send whole, as files that the model's tools can read."""

import hashlib
from pathlib import Path

from tenon.config.directories import make_private_dir, project_dir

MOST_BYTES = 200 * 2**20  # for a task; beyond that, the oldest go


def output_folder(root: Path, task_id: str) -> Path:
    return project_dir(root) / "output" / task_id


def keep_output(folder: Path, text: str) -> Path:
    """It blocks."""
    data = text.encode(errors="replace")
    path = make_private_dir(folder) / f"{hashlib.sha256(data).hexdigest()[:8]}.txt"
    path.write_bytes(data)
    size = 0
    for older in sorted(folder.iterdir(), key=lambda one: -one.stat().st_mtime):
        size += older.stat().st_size
        if size > MOST_BYTES and older != path:
            older.unlink()
    return path
