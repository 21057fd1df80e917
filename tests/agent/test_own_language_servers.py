"""The language servers that Tenon starts itself."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import call, done, edit, eventually
from support.programs import alive, require
from support.project import TENON
from tenon.config.directories import make_private_dir
from tenon.config.settings import Settings, load_settings
from tenon.core.language_servers import Report, SourceLocation
from tenon.tools.actions import server_starter
from tenon.workspace.language_servers import document, pool, server, table
from tenon.workspace.language_servers.starter import Launch, server_environment, use_starter
from tenon.workspace.workspace import Workspace

FAKE = Path(__file__).parents[1] / "support/fake_language_server.py"
REFERENCES = call("find_references", path="a.py", line=1, symbol="total")

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The fake server is installed as a shell script.")


@pytest.fixture
def fake(project, tmp_path, monkeypatch):
    log = tmp_path / "starts"
    log.touch()
    project.write("a.py", "total = 1\n")
    monkeypatch.setattr(document, "_QUIET", 0.01)

    def command(*modes):
        return [sys.executable, "-S", str(FAKE), str(log), *modes]

    def install():
        """Puts it in the project's environment, under the name of a built-in entry."""
        monkeypatch.delenv("TENON_NO_BUILT_IN_SERVERS")
        project.write("pyproject.toml", "")
        project.write(".venv/pyvenv.cfg", "")
        project.write(".venv/bin/ty", f"#!/bin/sh\nexec {shlex.join(command())}\n")
        (project.root / ".venv/bin/ty").chmod(0o755)

    return SimpleNamespace(
        command=command,
        install=install,
        configure=lambda *modes: project.configure(language_servers={"python": {"command": command(*modes)}}),
        starts=lambda: [json.loads(line) for line in log.read_text().splitlines()],
    )


@pytest.fixture
async def servers(project, editor):
    """A workspace's servers, used as by a turn that may start any."""
    workspace = Workspace(project.root, editor)
    warnings = []

    async def permit(program, asking):
        pass

    async def launch(program):
        return Launch(program.arguments, server_environment(os.environ, [project.root]))

    async def use(method, *arguments):
        starter = SimpleNamespace(
            languages=table.languages(load_settings(project.root)[0]),
            bounds=workspace.bounds(),
            is_sandboxed=False,
            permit=permit,
            launch=launch,
            warn=warnings.append,
        )
        with use_starter(starter):
            return await getattr(workspace.files.language_servers, method)(*arguments)

    async def report(name, seconds=60):
        return (await use("diagnose", [project.root / name], seconds))[project.root / name]

    async def errors(name):
        found = await report(name)
        assert found.status == "checked", found
        return [diagnostic.line for diagnostic in found.diagnostics if diagnostic.severity == "error"]

    yield SimpleNamespace(use=use, report=report, errors=errors, warnings=warnings)
    await workspace.close()


def sent(service):
    return json.dumps(service.last.body["messages"])


@pytest.mark.parametrize("mode", ["push", "pull", "unversioned"])
async def test_a_report_is_for_the_text_that_the_task_sees(fake, servers, project, editor, mode):
    fake.configure(mode)
    project.write("a.py", "DEFINE\n")
    project.write("b.py", "\nUSE\n")
    assert await servers.errors("a.py") == await servers.errors("b.py") == []
    project.write("a.py", "BAD\n")
    assert await servers.errors("b.py") == [2]
    editor.open("c.py", "")
    editor.type("c.py", "DEFINE\n")
    assert await servers.errors("b.py") == []
    assert len(fake.starts()) == 1


async def test_a_late_report_on_older_text_is_dropped(fake, servers, project):
    fake.configure()
    assert await servers.errors("a.py") == []
    project.write("a.py", "BAD SLOW\n")
    assert await servers.report("a.py", 0.05) == Report("checking")
    project.write("a.py", "\nBAD\n")
    assert await servers.errors("a.py") == [2]


async def test_an_editor_that_serves_the_language_spares_the_start(fake, servers, editor, project):
    async def diagnose(paths, seconds):
        return {path: Report("checked" if path.name == "a.py" else "unserved") for path in paths}

    fake.configure()
    editor.language_servers.diagnose = diagnose
    await servers.use("diagnose", [project.root / "a.py", project.root / "closed.py"], 60)
    assert not fake.starts()


async def test_a_rename_counts_columns_as_the_server_does(fake, drive, project, service):
    fake.configure()
    project.write("a b.py", '"😀é"; total = 1\r\n"中"; total\r\n'.encode())
    service.script(call("rename_symbol", path="a b.py", line=1, symbol="total", new_name="sum"), done())
    await drive(yes=True).run()
    assert (project.root / "a b.py").read_bytes() == '"😀é"; sum = 1\r\n"中"; sum\r\n'.encode()


async def test_a_crash_is_told_with_its_cause_and_restarts_are_bounded(fake, drive, service):
    fake.configure("crash:textDocument/references")
    calls = [call("find_references", path="a.py", line=1, symbol=f"{name}.total") for name in "abcd"]
    service.script(*calls, done())
    await drive().run()
    assert sent(service).count("exit code 1. Its last output: out of cheese") == 4
    assert len(fake.starts()) == 3


async def test_a_start_that_hangs_is_ended_and_not_repeated(fake, servers, monkeypatch):
    fake.configure("hang:initialize")
    monkeypatch.setattr(server, "START_WAIT", 0.3)
    assert await servers.report("a.py", 0) == Report("checking")
    failed = await servers.report("a.py")
    assert failed.status == "failed" and "did not answer initialize" in failed.cause
    assert await servers.report("a.py", 0) == failed
    await eventually(lambda: not any(alive(start["pid"]) for start in fake.starts()))


async def test_a_server_that_hangs_later_is_named_and_replaced(fake, servers, project, monkeypatch):
    fake.configure("pull")
    assert await servers.errors("a.py") == []
    pid = fake.starts()[0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    monkeypatch.setattr(server, "HANG_WAIT", 0.1)
    project.write("a.py", "BAD\n")
    assert await servers.report("a.py", 0) == Report("checking")
    await eventually(lambda: not alive(pid))
    assert await servers.errors("a.py") == [1]
    assert "hung: it answered nothing" in servers.warnings[0]


@pytest.mark.parametrize("answer", ["approve", "reject"])
async def test_a_built_in_entry_is_asked_about_once_for_a_folder(fake, drive, service, project, answer):
    fake.install()
    asked = []
    for _ in range(2):
        service.script(REFERENCES, done())
        driver = drive(answers=[answer])
        assert (await driver.run()).outcome == "done"
        assert not any(approval.always for approval in driver.approvals)
        asked += [approval.title for approval in driver.approvals]
        assert ("a.py:1: total" if answer == "approve" else "declined") in sent(service)
    assert asked == ["Start the language server: .venv/bin/ty server"]
    assert len(fake.starts()) == (2 if answer == "approve" else 0)
    for start in fake.starts():
        assert start["environment"]["VIRTUAL_ENV"] == str(project.root / ".venv")
        assert "ANTHROPIC_API_KEY" not in start["environment"]


def test_answers_of_version_1_still_count(project):
    stored = server_starter.answers_file(project.root)
    make_private_dir(stored.parent)
    stored.write_bytes((FAKE.parents[1] / "fixtures/language-servers-v1.json").read_bytes())
    assert server_starter.stored_answers(project.root) == {"ty server": False}


async def test_with_nobody_to_ask_nothing_starts_and_both_are_told(fake, drive, service):
    fake.install()
    service.script(REFERENCES, done())
    driver = drive(attended=False)
    assert (await driver.run()).outcome == "done"
    assert "nobody is there" in sent(service) and not fake.starts()
    assert any("--yes" in notice.text for notice in driver.of("notice"))


async def test_an_edit_does_not_wait_for_ever_for_the_answer(fake, drive, service, project, monkeypatch):
    fake.install()
    monkeypatch.setattr(server_starter, "BRIEF_WAIT", 0.2)
    service.script(edit("a.py", "total = 1", "total = 2"), done(), done())
    driver = drive(auto_approve=["read", "edit"])
    assert (await driver.run()).outcome == "done"
    assert project.read("a.py") == "total = 2\n" and len(driver.approvals) <= 1 and not fake.starts()
    assert any("got no answer" in notice.text for notice in driver.of("notice"))


async def test_a_task_that_needs_no_server_starts_none(fake, drive, service):
    fake.install()
    service.script(call("read_file", path="a.py"), call("write_to_file", path="a.txt", content="a"), done())
    await drive(yes=True).run()
    assert "find_references" in json.dumps(service.last.body["tools"]) and not fake.starts()


def test_an_entry_can_be_turned_off(monkeypatch):
    monkeypatch.delenv("TENON_NO_BUILT_IN_SERVERS")
    found = table.languages(Settings(language_servers={"python": {"enabled": False}}))
    assert [language.name for language in found] == ["typescript", "go", "rust", "c"]


async def test_an_idle_server_ends(fake, servers, monkeypatch):
    fake.configure("pull")
    monkeypatch.setattr(pool, "IDLE_TIME", 1)
    await servers.report("a.py")
    monkeypatch.setattr(pool, "IDLE_TIME", 0)
    await eventually(lambda: not any(alive(start["pid"]) for start in fake.starts()))


async def test_a_hung_server_ends_with_a_killed_tenon(fake, project, service):
    fake.configure("hang:initialize")
    service.script(REFERENCES)
    command = [TENON, "run", "Look."]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL) as tenon:
        try:
            (start,) = await eventually(fake.starts)
        finally:
            tenon.kill()
    await eventually(lambda: not alive(start["pid"]))


async def test_a_sandboxed_tasks_server_cannot_write(fake, drive, project, service, tmp_path):
    require("bwrap")
    project.write("fake.py", FAKE.read_text())
    script = f"touch inside {tmp_path}/outside; exec {shlex.quote(sys.executable)} fake.py /dev/null"
    project.configure(language_servers={"python": {"command": ["sh", "-c", script]}})
    service.script(REFERENCES, done())
    await drive(sandbox=True).run()
    assert "a.py:1: total" in sent(service)
    assert not project.exists("inside") and not (tmp_path / "outside").exists()


async def test_a_worktree_has_a_server_of_its_own(fake, drive, project, service):
    fake.configure("pull")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    service.script(call("execute_command", command="echo 'print(total)' >> a.py"), REFERENCES, done())
    driver = drive(yes=True)
    await driver.run(worktree=True)
    assert "a.py:2: print(total)" in sent(service) and project.read("a.py") == "total = 1\n"
    await driver.agent.runner.project.close_workspace(driver.agent.runner.task(driver.task_id).workspace)
    assert not alive(fake.starts()[0]["pid"])


async def test_an_editable_install_means_the_worktrees_code(drive, project, service):
    project.configure(language_servers={"python": {"command": [require("ty"), "server"]}})
    project.write(".gitignore", ".venv/\n")
    project.write("code/prices.py", "def total(): ...\n")
    project.write("tests/cart.py", "from prices import total\n")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    venv.create(project.root / ".venv", symlinks=True)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{project.root / 'code'}\n")
    service.script(call("find_references", path="code/prices.py", line=1, symbol="total"), done())
    await drive().run(worktree=True)
    assert "tests/cart.py:1" in sent(service)


REAL = {
    "ty": {
        "prices.py": "def total(a: int): ...\n",
        "cart.py": 'from prices import total\n\n("😀", total(1))\n',
        "pyproject.toml": "",
    },
    "tsc": {
        "prices.ts": "export function total(a: number) {}\n",
        "cart.ts": 'import { total } from "./prices";\n\n["😀", total(1)];\n',
        "tsconfig.json": "{}",
    },
    "gopls": {
        "prices.go": "package shop; func total(a int) int { return a }\n",
        "cart.go": 'package shop\n\nvar _, _ = "😀", total(1)\n',
        "go.mod": "module shop\n",
    },
}


@pytest.mark.parametrize("program", REAL)
async def test_a_real_server_sees_a_closed_file_change(program, servers, project, monkeypatch):
    require(program)
    monkeypatch.delenv("TENON_NO_BUILT_IN_SERVERS")
    files = REAL[program]
    for name, text in files.items():
        project.write(name, text)
    prices, cart, _ = files
    assert await servers.errors(cart) == []
    project.write(prices, re.sub(r"\(a(.*?)\)", r"(a\1, b\1)", files[prices]))
    assert await servers.errors(cart) == [3]

    project.write(prices, files[prices])
    place = SourceLocation(project.root / prices, 1, files[prices].index("total"))
    assert SourceLocation(project.root / cart, 3) in await servers.use("navigate", "references", place)
    patches = await servers.use("rename", place, "amount")
    assert patches[project.root / cart](files[cart]) == files[cart].replace("total", "amount")


async def test_a_rename_that_would_break_the_code_is_refused(drive, project, service):
    project.configure(language_servers={"python": {"command": [require("ty"), "server"]}})
    text = "import json\nfrom json import loads as read\ntotal = json.dumps(read('1'))\n"
    project.write("a.py", text)
    renames = {"json.dumps": "dd", "total": "class", "read": "parse"}
    calls = [
        call("rename_symbol", path="a.py", line=3, symbol=old, new_name=new) for old, new in renames.items()
    ]
    service.script(*calls, done(), done())
    await drive(yes=True).run()
    assert "defined outside the project" in sent(service) and "is a keyword" in sent(service)
    assert project.read("a.py") == text.replace("read", "parse")


async def test_a_rename_at_a_call_reaches_the_definition(drive, project, service, monkeypatch):
    require("tsc")
    monkeypatch.delenv("TENON_NO_BUILT_IN_SERVERS")
    for name, text in REAL["tsc"].items():
        project.write(name, text)
    place = {"path": "cart.ts", "line": 3, "symbol": "total"}
    calls = [call("rename_symbol", **place, new_name=name) for name in ("class", "cost")]
    service.script(*calls, done(), done())
    await drive(yes=True).run()
    for name, text in REAL["tsc"].items():
        assert project.read(name) == text.replace("total", "cost")
