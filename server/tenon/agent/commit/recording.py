"""Makes a planned commit. A terminal does this in its own process, where git can ask for a passphrase."""

import asyncio
import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tenon.agent.commit.repository import Entry, Repository, git_variables
from tenon.core.cancellation import uninterrupted
from tenon.core.errors import TenonError, UsageError
from tenon.core.reports import CommitReport
from tenon.text.display import count, printable, shorten
from tenon.workspace.programs import run_program

_LONGEST_OUTPUT = 4000  # characters, from the end of what git and its hooks printed
_SWEPT_IN = (
    "A git hook added your own changes to {} to the commit, so Tenon took the commit back. "
    "Set those changes aside and commit again, or commit everything with git."
)
_OUTDATED_IN_INDEX = "A git hook changed {}, and what you have staged there lacks that change."


@dataclass(frozen=True)
class CommitPlan:
    repository: Repository
    parent: str
    entries: dict[str, Entry | None]  # the files that the commit changes, named from the repository's top
    restaged: dict[str, Entry | None]  # for those with staged changes: the index with the task's lines
    left_out: tuple[str, ...]  # a sentence for each part of the task's work that the commit lacks

    def report(self, message: str, *notes: str, commit: str = "") -> CommitReport:
        files = tuple(self.entries)
        if files:
            subject = f"Commit {commit[:8]} has" if commit else "The commit will have"
            heading = f"{subject} the task's changes to {count(len(files), 'file')}: {_listed(files)}"
        else:
            heading = "There is nothing of this task to commit."
        text = printable("\n".join([heading, *self.left_out, *notes]))
        return CommitReport(bool(commit), message, files, text, complete=not (self.left_out or notes))


async def record_commit(plan: CommitPlan, message: str, *, in_terminal: bool = False) -> CommitReport:
    """Run `git commit` on an index of its own, so that the user's staged changes stay out and stay staged."""
    if not message.strip():
        raise UsageError("The message is empty, so nothing was committed.")
    if not plan.entries:
        return plan.report(message)
    repository = plan.repository
    # The space beside the real index is where hooks expect one.
    with tempfile.TemporaryDirectory(prefix="tenon-commit-", dir=repository.git_folder) as scratch:
        index = Path(scratch, "index")
        # A copy knows which files are unchanged, and which a sparse checkout leaves out.
        with contextlib.suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, repository.git_folder / "index", index)
        await repository.git("read-tree", "--reset", plan.parent, index=index)
        await repository.update_index(plan.entries, index)
        planned_tree = (await repository.git("write-tree", index=index)).decode().strip()
        if await repository.head() != plan.parent:
            raise TenonError("Git's HEAD has just moved, so nothing was committed. Commit again.")
        message_file = Path(scratch, "message")
        message_file.write_bytes(message.encode(errors="replace"))
        with_users_lines = await repository.uncommitted(index)
        try:
            await _run_commit(repository, index, message_file, in_terminal=in_terminal)
            by_hooks = await repository.changed_between(planned_tree, await repository.head())
            swept_in = (with_users_lines & by_hooks.keys()) - await repository.uncommitted(index)
            if swept_in:
                await repository.take_back_commit(plan.parent)
                raise TenonError(_SWEPT_IN.format(printable(_listed(swept_in))))
        finally:
            # An interruption may come in a hook that runs after the commit is made.
            commit = await uninterrupted(_catch_index_up(plan))

    outdated = by_hooks.keys() & (await repository.staged(commit)).keys()
    notes = [_OUTDATED_IN_INDEX.format(_listed(outdated))] if outdated else []
    return plan.report(message, *notes, commit=commit)


def _listed(names: Iterable[str]) -> str:
    return shorten(", ".join(sorted(names)), 1000)


async def _run_commit(repository: Repository, index: Path, message_file: Path, *, in_terminal: bool) -> None:
    command = ["git", "commit", "--quiet", "--file", str(message_file)]
    variables = git_variables(index)
    output = ""
    if in_terminal:
        exit_code = await asyncio.to_thread(subprocess.call, command, cwd=repository.top, env=variables)
    else:
        done = await run_program(command, repository.top, env=variables)
        exit_code = done.returncode
        output = (done.stdout + done.stderr).decode(errors="replace").rstrip()[-_LONGEST_OUTPUT:]
    if exit_code:
        problem = "Git or one of its hooks refused, so nothing was committed. Settle that and commit again."
        raise TenonError(printable(f"{output}\n{problem}".strip()))


async def _catch_index_up(plan: CommitPlan) -> str:
    """Put what was committed into the user's index, which would else undo it. Return the commit's id."""
    repository = plan.repository
    commit = await repository.head()
    staged = await repository.staged(plan.parent)
    entries = {}
    for name, entry in (await repository.changed_between(plan.parent, commit)).items():
        if name not in staged:
            entries[name] = entry
        elif name in plan.restaged:
            entries[name] = plan.restaged[name]
    try:
        if entries:
            await repository.update_index(entries)
    except TenonError as error:
        advice = "`git reset -- FILE` brings it up to date for a file."
        raise TenonError(f"Commit {commit[:8]} is made, but the index lacks it. {error} {advice}") from None
    return commit
