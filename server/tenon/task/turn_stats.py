"""What Tenon measured of a turn, apart from what the model claims."""

from dataclasses import replace

from tenon.core.events import TurnEnded
from tenon.task.state import TaskLogState
from tenon.text.display import count, one_line

_MOST_NAMED = 5


def measured(ending: TurnEnded, state: TaskLogState) -> TurnEnded:
    """Add the newest turn's changed files, refused calls and cost to its ending."""
    changes = state.ledger.net_changes([state.turns])
    changed = tuple(sorted({name for change in changes for name in (change.moved_from, change.path) if name}))
    sentences = []
    if changed:
        sentences.append(f"Changed {count(len(changed), 'file')}: {_some(list(changed))}.")
    if doubtful := sorted({change.path for change in state.ledger.standing(state.turns) if change.doubtful}):
        sentences.append(f"Perhaps not by the agent: {_some(doubtful)}.")
    if state.refused:
        titles = [call.title for call in state.refused]
        sentences.append(f"Refused {count(len(titles), 'call')}: {_some(titles)}.")
    return replace(
        ending,
        changed=changed,
        refused=tuple(state.refused),
        cost=state.turn_tally.cost,
        text=" ".join(sentences),
    )


def _some(names: list[str]) -> str:
    shown = ", ".join(one_line(name, 80) for name in names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else shown
