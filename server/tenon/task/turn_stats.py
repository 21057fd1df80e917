"""A turn's receipt: what Tenon measured of it, apart from what the model claims."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tenon.core.events import CheckStatus, CheckSummary, TurnEnded
from tenon.task.records import FilesChanged
from tenon.task.state import TaskLogState
from tenon.text.display import count, one_line
from tenon.workspace.checkpoints.new_files import is_cache

_MOST_NAMED = 5
_MOST_ERRORS = 2
_HEADINGS = {"failed": "Failed", "not_run": "Not run on the final text", "passed": "Passed on the final text"}


@dataclass(frozen=True)
class CheckResult:
    command: str
    status: CheckStatus
    reason: str = ""  # why it failed or did not run, such as "exit code 1"


@dataclass(frozen=True)
class FinishedCommand:
    description: str  # the command line, and how it ended
    turn: int
    records: range  # the indexes of those of the turn's records of changes that were made while it ran


@dataclass(frozen=True)
class Verification:
    """What is known of whether a turn's changes work."""

    checks: tuple[CheckResult, ...] = ()
    new_errors: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # the changed files on which their language server gave no report
    last_command: FinishedCommand | None = None
    unsure_errors: tuple[str, ...] = ()  # those in files with no report from before the change


def changed_files(state: TaskLogState) -> list[str]:
    """Return the files that the newest turn has changed so far."""
    changes = state.ledger.net_changes([state.turns])
    origins = {change.moved_from for change in changes if change.moved_from}
    return sorted({change.path for change in changes} | origins)


def with_turn_stats(
    ending: TurnEnded,
    state: TaskLogState,
    unsaved: Collection[str] = (),
    verification: Verification | None = None,
) -> TurnEnded:
    """Add the newest turn's changed files, checks, refused calls and cost to its ending.

    `unsaved` names the files whose edits are only in a buffer that the user may not have before them.
    """
    changed = changed_files(state)
    doubtful = sorted({change.path for change in state.ledger.standing(state.turns) if change.doubtful})
    sentences = []
    if changed:
        sentences.append(f"Changed {count(len(changed), 'file')}: {short_list(changed)}.")
    only_in_buffers = [name for name in changed if name in unsaved]
    if only_in_buffers:
        sentences.append(f"Not yet saved in the editor: {short_list(only_in_buffers)}.")
    if doubtful:
        sentences.append(f"Perhaps not by the agent: {short_list(doubtful)}.")
    if state.refused:
        titles = [call.title for call in state.refused]
        sentences.append(f"Refused {count(len(titles), 'call')}: {short_list(titles)}.")
    if changed and verification:
        sentences += _describe(verification, state)
        checks = tuple(CheckSummary(check.command, check.status) for check in verification.checks)
        ending = replace(ending, checks=checks, new_errors=verification.new_errors)
    return replace(
        ending,
        changed=tuple(changed),
        refused=tuple(state.refused),
        cost=state.turn_usage.cost,
        text=" ".join(sentences),
    )


def short_list(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    shown = ", ".join(one_line(name, 80) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def _describe(verification: Verification, state: TaskLogState) -> list[str]:
    sentences = []
    errors = verification.new_errors
    if errors:
        sentences.append(f"{count(len(errors), 'new error')}: {_list_errors(errors)}")
    if verification.unsure_errors:
        sentences.append(f"Errors that may be older: {_list_errors(verification.unsure_errors)}")
    if verification.unchecked:
        sentences.append(f"No report from the language server: {short_list(verification.unchecked)}.")
    for status, heading in _HEADINGS.items():
        checks = [_describe_check(check) for check in verification.checks if check.status == status]
        if checks:
            sentences.append(f"{heading}: {', '.join(checks)}.")
    if not verification.checks:
        sentences.append(_describe_last_command(verification.last_command, state))
    return sentences


def _list_errors(errors: Sequence[str]) -> str:
    """Return the first errors as the end of a sentence."""
    shown = [error.removesuffix(".") for error in errors[:_MOST_ERRORS]]
    if len(errors) > _MOST_ERRORS:
        shown.append(f"and {len(errors) - _MOST_ERRORS:,} more")
    text = "; ".join(shown)
    return text if text.endswith(("…", "?", "!")) else f"{text}."


def _describe_check(check: CheckResult) -> str:
    command = one_line(check.command, 80)
    return f"{command} ({one_line(check.reason, 200)})" if check.reason else command


def _describe_last_command(command: FinishedCommand | None, state: TaskLogState) -> str:
    records = state.ledger.changed[state.turns]
    if command is None or command.turn != state.turns or _has_edits(records[command.records.stop :]):
        return "No command ran after the last edit."
    if _has_edits(records[command.records.start :]):
        return f"No command ran after the one that last changed files: {command.description}."
    return f"Ran after the last edit: {command.description}."


def _has_edits(records: Sequence[FilesChanged]) -> bool:
    changes = (change for record in records for change in record.changes)
    return any(not (change.git or is_cache(change.path)) for change in changes)
