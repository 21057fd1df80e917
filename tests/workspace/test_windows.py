"""How files are named on Windows, and how programs are found and ended there."""

import asyncio
import os
import subprocess
import sys

import pytest

from support import alive, eventually, wait_for
from tenon.agent.process_setup import set_up_environment
from tenon.core.executables import find_executable
from tenon.core.file_uris import file_name_of
from tenon.core.process_groups import NEW_GROUP, ProcessGroups
from tenon.workspace.shell import processes

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="It needs Windows.")

VARIABLE = "NODEFAULTCURRENTDIRECTORYINEXEPATH"
# This leaves an orphan, which no walk of the tree of processes would find, and prints its id.
LEAVE_ORPHAN = """
import subprocess, sys
sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
print(subprocess.Popen(sleep, stdout=subprocess.DEVNULL).pid)
"""
TENON = f"""
import subprocess, sys
from tenon.core.process_groups import NEW_GROUP, ProcessGroups
command = subprocess.Popen([sys.executable, "-c", {LEAVE_ORPHAN!r}], stdout=sys.stdout, **NEW_GROUP)
ProcessGroups().add(command.pid)
input()
"""


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("file:///C:/my%20project/a.py", r"C:\my project\a.py"),
        ("file:///c%3A/%E6%A6%AB/a.py", r"c:\榫\a.py"),
        ("file://localhost/C:/a.py", r"C:\a.py"),
        ("file://host/share/a.py", r"\\host\share\a.py"),
    ],
)
def test_a_uri_names_its_drive_or_share(uri, name):
    assert file_name_of(uri) == name


@pytest.mark.parametrize("users_value", [None, "1"])
def test_a_command_searches_the_current_folder_as_the_user_has_it(monkeypatch, users_value):
    monkeypatch.setenv(VARIABLE, users_value or "")
    if users_value is None:
        del os.environ[VARIABLE]
    set_up_environment()
    assert VARIABLE in os.environ
    assert processes.command_environment(hidden=()).get(VARIABLE) == users_value


def test_a_projects_program_does_not_replace_the_users(project, monkeypatch):
    project.write("tool.cmd", "")
    installed = project.write("installed/tool.cmd", "")
    monkeypatch.chdir(project.root)
    assert installed.samefile(find_executable("tool", str(installed.parent)))
    assert find_executable("tool", str(project.home)) is None


def test_git_bash_is_found_where_git_says_it_is_installed(project, monkeypatch):
    bash = project.write("scoop/git/bin/bash.exe", "")
    project.write("scoop/git/git-bash.exe", "")
    monkeypatch.setenv("GIT_EXEC_PATH", str(project.root / "scoop/git/mingw64/libexec/git-core"))
    assert processes._git_bash() == bash


async def test_ending_a_command_ends_what_it_left_behind():
    groups = ProcessGroups()
    command = await asyncio.create_subprocess_exec(
        sys.executable, "-c", LEAVE_ORPHAN, stdout=subprocess.PIPE, **NEW_GROUP
    )
    groups.add(command.pid)
    orphan = int(await command.stdout.readline())
    await eventually(lambda: command.returncode is not None)
    groups.release_when_empty(command.pid)
    assert alive(orphan)
    await groups.close()
    await eventually(lambda: not alive(orphan))


def test_a_commands_processes_end_when_tenon_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", TENON], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as tenon:
        orphan = int(tenon.stdout.readline())
        assert alive(orphan)
        tenon.kill()
        wait_for(lambda: not alive(orphan))
