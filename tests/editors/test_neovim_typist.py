"""Short rounds of benchmarks/typist."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import require

TYPIST = Path(__file__).parents[2] / "benchmarks" / "typist"
WITH_A_DEAF_EDITOR = """
import runpy, sys
sys.path[:0] = [sys.argv.pop(1), sys.argv.pop(1)]
from neovim import Neovim
press = Neovim.press
Neovim.press = lambda self, key: key == "e" or press(self, key)
runpy.run_path(sys.path[0], run_name="__main__")
"""


def play(tmp_path, *arguments):
    require("nvim")
    env = os.environ | {"TMPDIR": str(tmp_path)}
    return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)


def test_nothing_is_lost_over_a_slow_link(tmp_path):
    played = play(tmp_path, TYPIST, "neovim", "--slow", "--keys", "300", "--edits", "20")
    assert played.returncode == 0, played.stdout + played.stderr
    for kind in ("keys", "edits", "moves", "commands", "undos", "second Tenon's edits"):
        assert f"| {kind} |" in played.stdout


def test_nothing_is_lost_while_the_edits_come_from_a_terminal(tmp_path):
    played = play(tmp_path, TYPIST, "neovim", "--terminal", "--keys", "100", "--edits", "5")
    assert played.returncode == 0, played.stdout + played.stderr
    for kind in ("keys", "edits", "edits found", "moves"):
        assert re.search(rf"\| {kind} \| [1-9]\d* \| 0 \|", played.stdout), played.stdout


def test_the_typist_notices_a_lost_key(tmp_path):
    folders = (TYPIST, TYPIST.parents[1] / "tests")
    played = play(tmp_path, "-c", WITH_A_DEAF_EDITOR, *folders, "neovim", "--keys", "100", "--edits", "1")
    assert played.returncode == 1
    assert ".txt is wrong" in played.stdout, played.stdout + played.stderr
