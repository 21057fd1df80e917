"""An editor that is started from the desktop has only the system's folders on its PATH."""

import os
import sys

import pytest

from support import require
from tenon_cli.relay import login_path

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows gives every program the same PATH")

BARE = "/usr/bin:/bin"


@pytest.fixture
def profile(home, monkeypatch):
    monkeypatch.setenv("SHELL", require("bash"))
    monkeypatch.setenv("PATH", BARE)
    monkeypatch.delenv("TERM", raising=False)
    monkeypatch.setattr(login_path, "_TIME_LIMIT", 60)
    path = home / ".bash_profile"
    path.write_text('printf Welcome; touch asked; PATH="/my tools:.:/usr/bin"; trap "echo Bye" EXIT\n')
    return path


def test_the_login_shells_folders_come_first(profile, home):
    login_path.adopt_login_path()
    assert os.environ["PATH"] == "/my tools:/usr/bin:/bin"
    assert (home / "asked").exists()


@pytest.mark.parametrize(("name", "value"), [("TERM", "xterm"), ("PATH", f"/venv/bin:/usr/local/bin:{BARE}")])
def test_a_path_that_the_user_chose_is_left_alone(profile, home, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    before = os.environ["PATH"]
    login_path.adopt_login_path()
    assert os.environ["PATH"] == before
    assert not (home / "asked").exists()


@pytest.mark.parametrize("line", ["exec sleep 600", "exit 1"])
def test_a_shell_that_hangs_or_fails_is_reported(profile, monkeypatch, capsys, line):
    monkeypatch.setattr(login_path, "_TIME_LIMIT", 0.1)
    profile.write_text(line)
    login_path.adopt_login_path()
    assert os.environ["PATH"] == BARE
    assert "Start the editor from a terminal" in capsys.readouterr().err
