"""Which tasks a client is told to list."""

from dataclasses import replace

from tenon.core.events import TurnEnded
from tenon.core.reports import TaskState
from tenon.core.roster import RosterTracker

RUNNING = TaskState("a", "Title", "act", True, False, None, "Working", "", can_undo=False, can_redo=False)


def test_subagents_and_idle_tasks_are_left_out_and_a_new_turn_clears_an_ending():
    rosters = []
    tracker = RosterTracker(rosters.append)
    tracker.follow_state(replace(RUNNING, task_id="child", parent="a"))
    tracker.follow_event("child", TurnEnded("failed"))
    tracker.follow_state(replace(RUNNING, task_id="idle", running=False))
    assert not rosters

    for outcome in ("limit", "done"):
        tracker.follow_state(RUNNING)
        tracker.follow_state(replace(RUNNING, activity="Thinking"))
        tracker.follow_state(replace(RUNNING, running=False))
        tracker.follow_event("a", TurnEnded(outcome))
    assert [roster.tasks[0].status for roster in rosters] == ["running", "failed", "running", "done"]
    assert [bool(roster.alert) for roster in rosters] == [False, True, False, True]
