"""A short round of benchmarks/typist."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

TYPIST = Path(__file__).parents[3] / "benchmarks" / "typist"


@pytest.mark.timeout(400)
def test_nothing_is_lost_over_a_slow_link(vsix):
    options = ["--slow", "--keys", "300", "--edits", "20", "--builds", vsix.parent]
    # Not under pytest's folder: the path of Chromium's socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        played = subprocess.run(
            [sys.executable, TYPIST, "vscode", *options],
            env=os.environ | {"TMPDIR": folder},
            capture_output=True,
            text=True,
        )
    report = played.stdout + played.stderr
    assert "| undos |" in report and "| keys |" in report, report
    # The typist never pauses, so the moves of its file are refused. Nothing else may go wrong.
    refusals = report.count("was not moved: the user is typing")
    assert re.search(rf"^Faults: {refusals},", report, re.MULTILINE), report
