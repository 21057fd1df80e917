import subprocess
import sys

import pytest

from support import TENON, call, edit


def test_show_undo_and_redo(project, replay):
    project.write("a.txt", "one\n")
    replay(edit("a.txt", "one", "two"), "Changed.")
    project.tenon("run", "--yes", "Change it")
    shown = project.tenon("show").stdout
    assert all(text in shown for text in ("> Change it", "Edit a.txt", "+two", "Changed."))
    assert (project.tenon("undo").returncode, project.read("a.txt")) == (0, "one\n")
    assert (project.tenon("redo").returncode, project.read("a.txt")) == (0, "two\n")
    project.write("a.txt", "mine\n")
    conflict = project.tenon("undo", "--all")
    assert (conflict.returncode, project.read("a.txt")) == (1, "mine\n")
    assert "a.txt" in conflict.stderr


TEXTS = {
    "crlf 文件.txt": b"\xef\xbb\xbfone\r\ntwo\r\n",
    "latin.txt": b"caf\xe9\x0c\x1b[0m\rold mac\nno end",
}
if sys.platform != "win32":
    TEXTS['quo"te.txt'] = b"one\n"
APPEND = 'for name in *.txt; do echo more >> "$name"; done'


@pytest.mark.parametrize(
    "calls",
    [
        [call("execute_command", command=f"{APPEND}; rm moved; echo new > new")],
        [
            call("move_file", path="moved", new_path="sub/now here"),
            call("execute_command", command=f"{APPEND}; chmod +x latin.txt; seq 99 >> binary; touch empty"),
        ],
    ],
)
def test_a_piped_diff_applies_byte_for_byte(project, replay, calls):
    def files():
        paths = [path for path in project.root.rglob("*") if path.is_file() and ".git" not in path.parts]
        return {path: (path.read_bytes(), path.stat().st_mode & 0o100) for path in paths}

    for name, data in (TEXTS | {"binary": b"\0\1\2", "moved": b"text\n"}).items():
        project.write(name, data)
    before = files()
    replay(*calls, "Changed.")
    project.tenon("run", "--yes", "Change them")
    after = files()
    patch = subprocess.check_output([TENON, "diff"], cwd=project.root)
    project.tenon("undo")
    assert files() == before != after
    subprocess.run(["git", "apply"], cwd=project.root, input=patch, check=True)
    assert files() == after
