"""Permissions that a git tree cannot hold, such as a private key's 0600."""

import json
import stat
from functools import cached_property

from tenon.workspace.checkpoints.changes import executable_mode
from tenon.workspace.checkpoints.store import CheckpointStore


class FileModes:
    """Keeps only the unusual modes: a table by file name, in a blob that the ref `modes` names."""

    def __init__(self, store: CheckpointStore) -> None:
        self._store = store
        self._cached_blob = ""
        self._cached_table: dict[str, int] = {}

    async def update(self, seen: dict[str, int], gone: set[str]) -> str:
        """Update the table and return its id. Call this under the index's lock, before the index changes."""
        ref = self._store.folder / "refs/modes"
        blob = ref.read_text().strip() if ref.exists() else ""
        old = await self.table(blob)
        new = {name: mode for name, mode in old.items() if name not in seen and name not in gone}
        unusual = {mode for mode in set(seen.values()) if mode != self.usual(mode)}
        new |= {name: mode for name, mode in seen.items() if mode in unusual}
        if new != old:
            blob = await self._store.put_bytes(json.dumps(new, sort_keys=True).encode())
            self._store.write_file("refs/modes", f"{blob}\n")
        return blob

    async def table(self, blob: str) -> dict[str, int]:
        if blob != self._cached_blob:
            self._cached_table = json.loads(await self._store.git("cat-file", "blob", blob)) if blob else {}
            self._cached_blob = blob
        return self._cached_table

    def usual(self, mode: int) -> int:
        """Return the mode that a new file of this kind gets."""
        if stat.S_ISLNK(mode):
            return mode
        return executable_mode(self._default_mode) if mode & stat.S_IXUSR else self._default_mode

    @cached_property
    def _default_mode(self) -> int:
        """Return the mode of a file that the store made, which shows the user's umask."""
        return (self._store.folder / "info/attributes").stat().st_mode
