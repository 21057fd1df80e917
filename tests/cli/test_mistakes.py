import subprocess
import sys

import pytest

from support import TENON


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["stup"], "Did you mean `tenon setup`?"),
        (["fix", "the", "bug"], "tenon run fix the bug\n"),
        (["--model", "m", "fix the bug"], "no command `fix the bug`"),
        (["help", "me", "--yes"], "tenon run help me --yes\n"),
        (["--max-steps", "ten"], "--max-steps: invalid int"),
        (["run", "--provder", "x", "hi"], "unrecognized arguments: --provder"),
        (["run", "--provider", "groq", "hi"], "choose 'compatible' and set `base_url`"),
        (["run", "--provider", "replay", "hi"], "No script is named"),
    ],
)
def test_a_wrong_command_line_gets_advice(project, words, advice):
    done = project.tenon(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


def test_help_is_understood_as_a_command(project):
    assert project.tenon("help", "undo").stdout.startswith("usage: tenon undo")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no folder that is in use")
@pytest.mark.parametrize("words", [["run", "hi"], ["tasks"], ["undo"], ["doctor"]])
def test_a_deleted_folder_is_named(tmp_path, words):
    (tmp_path / "gone").mkdir()
    command = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", TENON, *words]
    done = subprocess.run(command, cwd=tmp_path / "gone", capture_output=True, text=True)
    assert done.returncode == 2
    assert "current folder has been deleted" in done.stderr


@pytest.mark.parametrize("command", ["setup", "doctor"])
def test_a_home_that_cannot_be_written_is_found_before_a_task_needs_it(project, command):
    home = project.write("a file", "") / "home"  # Root could write into a read-only folder.
    done = project.tenon(command, env={"TENON_HOME": str(home), "ANTHROPIC_API_KEY": None})
    assert done.returncode
    assert f"Cannot write {home}" in done.stdout + done.stderr
    assert "Provider" not in done.stdout
