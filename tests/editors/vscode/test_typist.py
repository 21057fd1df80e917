"""Short rounds of benchmarks/typist."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

TYPIST = Path(__file__).parents[3] / "benchmarks" / "typist"


def play(vsix, *options):
    # Not under pytest's folder: the path of Chromium's socket must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        played = subprocess.run(
            [sys.executable, TYPIST, "vscode", "--builds", vsix.parent, *options],
            env=os.environ | {"TMPDIR": folder},
            capture_output=True,
            text=True,
        )
    report = played.stdout + played.stderr
    assert played.returncode == 0, report
    return report


@pytest.mark.timeout(400)
def test_nothing_is_lost_over_a_slow_link(vsix):
    report = play(vsix, "--slow", "--keys", "300", "--edits", "20")
    assert "| undos |" in report and "| keys |" in report, report


@pytest.mark.timeout(400)
def test_nothing_is_lost_while_the_edits_come_from_a_terminal(vsix):
    report = play(vsix, "--terminal", "--keys", "100", "--edits", "10")
    assert "| edits found |" in report and "| keys |" in report, report
