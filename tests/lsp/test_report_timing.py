"""Which of a plugin's reports count as describing the present text. The clock is the test's own."""

import math
from pathlib import Path
from types import SimpleNamespace

import pytest

from tenon.lsp.plugin import report_timing

EDITED = Path("edited.py")
CALLER = Path("caller.py")


def current_at(moment, events, monkeypatch):
    """Both files are loaded at 0, and their server takes 3 seconds. The events follow."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(report_timing, "time", SimpleNamespace(monotonic=lambda: clock.now))
    timing = report_timing.ReportTiming()
    timing.note_open(EDITED)
    timing.note_open(CALLER)
    steps = {
        "edit": lambda: timing.note_change(EDITED),
        "delete": timing.note_change_elsewhere,
        "report": lambda: timing.note_report(EDITED, is_for_present_text=False),
        "versioned": lambda: timing.note_report(EDITED, is_for_present_text=True),
        "caller": lambda: timing.note_report(CALLER, is_for_present_text=False),
    }
    for when, step in [(3, "report"), (3, "caller"), *events]:
        clock.now = when
        steps[step]()
    clock.now = moment
    return timing.current([EDITED, CALLER], timing.last_change, -math.inf)


@pytest.mark.parametrize(
    ("events", "moment", "current"),
    [
        ([], 3.5, {EDITED, CALLER}),
        ([(4, "edit")], 20, set()),
        ([(4, "edit"), (7, "report"), (7, "caller")], 7.5, {EDITED, CALLER}),
        # The caller's report may still come. If it does not, the old one stands.
        ([(4, "edit"), (7, "report")], 9, {EDITED}),
        ([(4, "edit"), (7, "report")], 11, {EDITED, CALLER}),
        ([(4, "edit"), (7, "caller")], 7.5, {CALLER}),
        # These reports answer the first of two edits.
        ([(4, "edit"), (6, "edit"), (7, "report"), (7, "caller")], 8.9, set()),
        ([(4, "edit"), (6, "edit"), (7, "report"), (7, "caller"), (9, "report")], 9.5, {EDITED}),
        ([(4, "edit"), (6, "edit"), (7, "versioned")], 7.5, {EDITED}),
        # The server has joined the two edits.
        ([(4, "edit"), (6, "edit"), (7, "report")], 11, {EDITED, CALLER}),
        ([(10, "delete")], 12, set()),
        ([(10, "delete"), (13, "caller")], 13.5, {CALLER}),
    ],
)
def test_a_report_counts_only_once_it_can_be_for_the_newest_change(events, moment, current, monkeypatch):
    assert current_at(moment, events, monkeypatch) == current
