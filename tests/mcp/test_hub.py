import base64
import signal
import subprocess
import sys

import pytest

from support import TENON, alive, call, done, eventually, kill, require, wait_for
from support.images import picture
from tenon.core.errors import TenonError
from tenon.mcp.server_types import RequestCallbacks

KILLED_BEFORE_WATCHING = """
import os, pathlib, signal
from tenon.core.process_groups import ProcessGroups
from tenon_cli.main import main

def die(self, group):
    pathlib.Path("pid").write_text(str(group))
    os.kill(os.getpid(), signal.SIGKILL)

ProcessGroups.add = die
main()
"""


def use(tool):
    return call("use_mcp_tool", server_name="s", tool_name=tool)


async def pid_of(hub):
    return int((await hub.server("s").call_tool("pid", {}, RequestCallbacks())).text)


async def test_each_fault_is_named_and_affects_no_other(project, connect, scripted, dead_url):
    hub = await connect(
        old=scripted(),
        new=scripted("modern"),
        absent={"command": "not-installed"},
        unset={"command": "$NOWHERE_SET"},
        wrong={"command": "x", "args": "y"},
        dying={"command": sys.executable, "args": ["-c", "raise SystemExit('no licence')"]},
        away={"url": f"{dead_url}/mcp?key=hush"},
    )
    errors = {one.name: one.error for one in hub.status() if one.state != "ready"}
    causes = {"absent": "not-installed", "unset": "NOWHERE_SET", "wrong": "`args`", "dying": "no licence"}
    assert errors.keys() == {*causes, "away"} and "hush" not in errors["away"]
    assert all(cause in errors[name] for name, cause in causes.items())
    warnings = await hub.prepare([project.root])
    assert len(warnings) == 6 and any("NOWHERE_SET is not set" in warning for warning in warnings)


async def test_a_server_restarts_after_dying_in_a_call_or_between_calls(connect, scripted):
    hub = await connect(s=scripted())
    with pytest.raises(TenonError, match="out of cheese"):
        await hub.server("s").call_tool("die", {}, RequestCallbacks())
    first = await pid_of(hub)
    kill(first)
    await eventually(lambda: hub.status()[0].state == "failed")
    assert await pid_of(hub) != first


async def test_a_call_times_out_and_only_a_new_address_restarts(connect, scripted):
    hub = await connect(s=scripted() | {"timeout": 0.2})
    with pytest.raises(TenonError, match=r"no answer in 0\.2 s"):
        await hub.server("s").call_tool("hang", {}, RequestCallbacks())
    first = await pid_of(await connect(s=scripted()))
    assert await pid_of(await connect(s=scripted() | {"autoApprove": ["pid"]})) == first
    assert await pid_of(await connect(s=scripted("changed"))) != first
    await eventually(lambda: not alive(first))


async def test_the_catalogue_follows_changes_and_keeps_to_its_budget(connect, scripted):
    hub = await connect(s=scripted(), large=scripted("large"))
    await hub.server("s").call_tool("grow", {}, RequestCallbacks())
    await eventually(lambda: "- grown:" in hub.catalogue(2000))
    assert len(hub.catalogue(2000)) <= 2000 and "filler_0, filler_1" in hub.catalogue(2000)
    assert "- filler_499:" in hub.catalogue(100_000)


async def test_always_covers_one_tool_and_plan_mode_none(service, drive, configure, scripted):
    configure(s=scripted() | {"alwaysAllow": ["grow"]})
    service.script(use("pid"), use("pid"), use("grow"), use("grown"), done(), use("grow"), done())
    driver = drive(answers=["always_task", "reject"])
    await driver.run()
    assert [one.title for one in driver.approvals] == ["Use s: pid", "Use s: grown"]
    await driver.run(mode="plan")
    assert "Plan mode refuses" in service.last.result.text


def test_a_stubborn_server_ends_even_if_tenon_is_killed(project, configure):
    configure(s={"command": require("sh"), "args": ["-c", "trap '' TERM; sleep 100 & echo $! > pid; wait"]})
    with subprocess.Popen([TENON, "mcp"], cwd=project.root, env=project.env) as tenon:
        wait_for(lambda: project.exists("pid") and project.read("pid"))
        pid = int(project.read("pid"))
        assert alive(pid)
        tenon.kill()
    wait_for(lambda: not alive(pid))


@pytest.mark.skipif(sys.platform == "win32", reason="There, the MCP library watches the server.")
def test_a_server_never_starts_if_tenon_is_killed_before_it_watches_it(project, configure):
    configure(s={"command": "sh", "args": ["-c", "touch started"]})
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_BEFORE_WATCHING, "mcp"], cwd=project.root, capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    wait_for(lambda: not alive(int(project.read("pid"))))
    assert not project.exists("started")


@pytest.mark.parametrize("protocol", ["old", "modern"])
async def test_a_malformed_entry_costs_no_other(project, connect, scripted, protocol):
    hub = await connect(s=scripted("odd", protocol))
    offer = await hub.server("s").connected()
    assert list(offer.tools) == ["pid", "union", "php", "bare", "loose"]
    assert offer.tools["pid"].schema["required"] == ["id"] and "anyOf" in offer.tools["union"].schema
    assert list(offer.resources) == ["shop://a"] and offer.prompts["greet"].arguments == {"who": True}
    assert "2 of its 7 tools" in " ".join(await hub.prepare([project.root]))
    result = await hub.server("s").call_tool("union", {"id": 1}, RequestCallbacks())
    assert "fine" in result.text and "4711" in result.text


async def test_a_prompt_brings_its_image_and_its_audio_is_named(service, drive, configure, scripted):
    encoded = base64.b64encode(picture(2, 2)).decode()
    configure(s=scripted("odd") | {"env": {"PICTURE": encoded}})
    service.script(done())
    driver = drive()
    await driver.run("/s:greet you")
    assert encoded in str(service.last.body)
    assert any("3 bytes of audio/wav, left out" in notice.text for notice in driver.of("notice"))


async def test_an_excluded_tool_is_neither_offered_nor_called(service, drive, configure, scripted):
    configure(s=scripted() | {"includeTools": ["pid", "die"], "excludeTools": ["die"]})
    service.script(use("die"), done())
    await drive(yes=True).run()
    assert service.last.result.is_error and "Its tools are: pid." in service.last.result.text


async def test_a_program_is_told_the_projects_folder(project, connect):
    script = 'echo "$(printenv CLAUDE_PROJECT_DIR)" >&2'
    hub = await connect(s={"command": require("sh"), "args": ["-c", script], "cwd": ".."})
    assert hub.status()[0].error.endswith(project.root.name)
