"""Permissions that a git tree cannot hold, such as a private key's 0600."""

import json
import stat
from functools import cached_property

from tenon.workspace.checkpoints.store import CheckpointStore


class FileModes:
    """Only the unusual ones are kept: a table by file name, in a blob that the ref `modes` names."""

    def __init__(self, store: CheckpointStore) -> None:
        self._store = store
        self._loaded: tuple[str, dict[str, int]] = ("", {})

    async def update(self, seen: dict[str, int], gone: set[str]) -> str:
        """Gives the table's id. Call it under the index's lock, before the index changes."""
        ref = self._store.folder / "refs/modes"
        blob = ref.read_text().strip() if ref.exists() else ""
        old = await self.table(blob)
        new = {name: mode for name, mode in old.items() if name not in seen and name not in gone}
        new |= {name: mode for name, mode in seen.items() if mode != self.usual(mode)}
        if new != old:
            blob = await self._store.put_bytes(json.dumps(new, sort_keys=True).encode())
            self._store.write_file("refs/modes", f"{blob}\n")
        return blob

    async def table(self, blob: str) -> dict[str, int]:
        if blob != self._loaded[0]:
            self._loaded = (blob, json.loads(await self._store.git("cat-file", "blob", blob)) if blob else {})
        return self._loaded[1]

    def usual(self, mode: int) -> int:
        """What a new file of this kind gets."""
        if stat.S_ISLNK(mode):
            return mode
        return self._plain | (self._plain & 0o444) >> 2 if mode & stat.S_IXUSR else self._plain

    @cached_property
    def _plain(self) -> int:
        return (self._store.folder / "info/attributes").stat().st_mode
