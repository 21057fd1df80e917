"""What Tenon measured of a turn, apart from what the model claims."""

from collections.abc import Collection
from dataclasses import replace

from tenon.core.events import TurnEnded
from tenon.task.state import TaskLogState
from tenon.text.display import count, one_line

_MOST_NAMED = 5


def with_turn_stats(ending: TurnEnded, state: TaskLogState, unsaved: Collection[str] = ()) -> TurnEnded:
    """Add the newest turn's changed files, refused calls and cost to its ending.

    `unsaved` names the files whose edits are only in a buffer that the user may not have before them.
    """
    changes = state.ledger.net_changes([state.turns])
    origins = {change.moved_from for change in changes if change.moved_from}
    changed = sorted({change.path for change in changes} | origins)
    doubtful = sorted({change.path for change in state.ledger.standing(state.turns) if change.doubtful})
    sentences = []
    if changed:
        sentences.append(f"Changed {count(len(changed), 'file')}: {_short_list(changed)}.")
    only_in_buffers = [name for name in changed if name in unsaved]
    if only_in_buffers:
        sentences.append(f"Not yet saved in the editor: {_short_list(only_in_buffers)}.")
    if doubtful:
        sentences.append(f"Perhaps not by the agent: {_short_list(doubtful)}.")
    if state.refused:
        titles = [call.title for call in state.refused]
        sentences.append(f"Refused {count(len(titles), 'call')}: {_short_list(titles)}.")
    return replace(
        ending,
        changed=tuple(changed),
        refused=tuple(state.refused),
        cost=state.turn_usage.cost,
        text=" ".join(sentences),
    )


def _short_list(names: list[str]) -> str:
    shown = ", ".join(one_line(name, 80) for name in names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else shown
