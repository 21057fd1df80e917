"""Takes back what commands did to a repository's HEAD, index and stash, where that is safe."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tenon.core.errors import ToolError
from tenon.workspace.checkpoints.changes import FileChange, FileVersion, data_of
from tenon.workspace.checkpoints.git_state import GitState, Repository, manual_undo_command
from tenon.workspace.workspace import Workspace


@dataclass(frozen=True)
class GitReversal:
    """One repository's changes in one turn."""

    workspace: Workspace
    changes: Sequence[FileChange]  # oldest first
    repository: Repository
    before: GitState
    after: GitState
    now: GitState | None

    @classmethod
    async def of(cls, workspace: Workspace, changes: Sequence[FileChange]) -> "GitReversal":
        repository = Repository((workspace.root / changes[0].path).parent)
        before = await _state(workspace, changes[0].before)
        after = await _state(workspace, changes[-1].after)
        return cls(workspace, changes, repository, before, after, await repository.state())

    @property
    def goes_with_files(self) -> bool:
        """Tell whether taking back only the files would mix two branches, or spoil a stash."""
        return any(change.git == "with files" for change in self.changes)

    @property
    def is_restored(self) -> bool:
        return self.now is not None and self.now.matches(self.before)

    @property
    def inverse(self) -> FileChange:
        kind = max(change.git for change in self.changes)
        return FileChange(self.changes[0].path, self.changes[-1].after, self.changes[0].before, git=kind)

    async def refusal(self, file_changes: Sequence[FileChange]) -> str:
        """Say why git must stay as it is, and what the user can run instead. Empty if it is safe."""
        reason = await self._obstacle(file_changes)
        if not reason:
            return ""
        keep_commits = await self._must_keep_commits()
        if keep_commits and file_changes and not self.goes_with_files:
            return f"Git was left as it is, since {reason}. To record this undo there, run `git commit`."
        command = manual_undo_command(
            self.before, self.after, with_files=self.goes_with_files, keep_commits=keep_commits
        )
        return f"Git was left as it is, since {reason}. To take the turn's git commands back: {command}"

    async def run(self) -> bool:
        """Put the repository back, and tell whether anything had to change."""
        assert self.now
        gone = self.before.branches.keys() - self.after.branches.keys() - self.now.branches.keys()
        deleted = {name: self.before.branches[name] for name in gone - {self.before.branch}}
        await self.repository.restore_branches(deleted)
        if not self.is_restored:
            await self.repository.restore(self.now, self.before)
        return bool(deleted) or not self.is_restored

    async def _obstacle(self, file_changes: Sequence[FileChange]) -> str:
        if self.is_restored:
            return ""
        if self.now is None or not self.now.matches(self.after) or await self._was_interleaved():
            return "someone else has used it since"
        if self.goes_with_files:
            name = await self._changed_since(file_changes)
            if name:
                return f"{name} has been changed since"
        try:
            return await self.repository.obstacle(self.now, self.before)
        except ToolError as error:
            return str(error)

    async def _must_keep_commits(self) -> bool:
        """Tell whether a reset would drop commits that were made since, or that others may have."""
        branch = self.before.branch
        if self.now is None or self.now.branches.get(branch) != self.after.branches.get(branch):
            return True
        try:
            return await self.repository.has_published(self.now, self.before)
        except ToolError:
            return True

    async def _was_interleaved(self) -> bool:
        """Tell whether someone else used the repository between two of the turn's commands."""
        for earlier, later in pairwise(self.changes):
            left_as = await _state(self.workspace, earlier.after)
            found_as = await _state(self.workspace, later.before)
            if not left_as.matches(found_as):
                return True
        return False

    async def _changed_since(self, file_changes: Sequence[FileChange]) -> str:
        """Return the name of a file that holds neither the turn's last version nor its first."""
        by_file: dict[str, list[FileChange]] = {}
        for change in file_changes:
            by_file.pop(change.moved_from, None)
            if not (change.moved_from or change.unsaved):
                by_file.setdefault(change.path, []).append(change)
        store = self.workspace.store
        async for changes in store.reading_ahead(list(by_file.values())):
            name = changes[0].path
            path = self.workspace.root / name
            is_folder = path.is_dir() and not path.is_symlink()
            current = None if is_folder else await self.workspace.on_disk(path)
            last = await store.get(changes[-1].after)
            first = await store.get(changes[0].before)
            if data_of(current) not in (data_of(last), data_of(first)):
                return name
        return ""


async def _state(workspace: Workspace, version: FileVersion | None) -> GitState:
    content = await workspace.store.get(version)
    assert content
    return GitState.from_bytes(content.data)
