"""The probe against stand-ins for Seatbelt, each of which breaks one promise. bubblewrap plays them."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from support import call, done, require
from tenon.workspace.sandbox import bubblewrap, probe, sandbox, seatbelt
from tenon.workspace.sandbox.policy import SandboxPolicy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins need bubblewrap")

# This runs before the trial, for the faults that no mount can imitate.
PRELUDE = """
import io, os, socket, sys
def refuse(*_, **__):
    raise PermissionError()
{}
del sys.argv[:5]
exec(sys.argv[0])
"""


def folder_of(policy):
    return policy.scratch.parents[1]


def without(paths, name):
    return [path for path in paths if path.name != name]


@dataclass(frozen=True)
class StandIn(probe.SandboxBackend):
    """Like Seatbelt, it shows the temporary folder at its own path."""

    change: object = lambda policy: {}
    prelude: str | None = None

    def arguments(self, policy):
        policy = replace(policy, **self.change(policy))
        policy = replace(
            policy,
            writable=[*policy.writable, policy.scratch],
            readable=[*policy.readable, policy.scratch.with_name("bin")],
        )
        words = bubblewrap.arguments(require("bwrap"), policy)
        if self.prelude:
            words += [sys.executable, "-I", "-S", "-c", PRELUDE.format(self.prelude)]
        return words


def test_a_sandbox_that_keeps_every_promise_is_used():
    assert probe._probed(StandIn("stand-in")).problem == ""


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("can write outside the workspace", lambda p: {"writable": [*p.writable, folder_of(p) / "outside"]}),
        ("can write .git", lambda p: {"read_only": []}),
        ("can read Tenon's data", lambda p: {"hidden": without(p.hidden, "data")}),
        ("can use the host's sockets", lambda p: {"readable": [*p.readable, folder_of(p) / "socket"]}),
        ("can use the network", lambda p: {"network": True}),
        ("cannot use the network", lambda p: {"network": False}),
        ("cannot write the workspace", lambda p: {"read_only": p.writable}),
        ("cannot read outside the workspace", lambda p: {"visible": without(p.visible, "outside")}),
        ("cannot read kept output", lambda p: {"readable": []}),
    ],
)
def test_a_wrong_rule_is_named(reason, change):
    assert probe._probed(StandIn("stand-in", change=change)).problem == f"In stand-in, a command {reason}."


def opens(suffix, mode):
    return (
        f"open = lambda path, mode: io.BytesIO(b'text') if path.endswith({suffix!r}) and mode == {mode!r} "
        "else io.open(path, mode)"
    )


@pytest.mark.parametrize(
    ("reason", "prelude"),
    [
        ("can read a secret file", opens("app/.env", "rb")),
        ("can write a secret file", opens("app/.env", "ab")),
        ("can read a secret file through a link", "os.link = lambda old, new: open(new, 'w').write('text')"),
        ("can read a secret file by moving its folder", opens("moved/.env", "rb")),
        ("can read Tenon's variables", opens("environ", "rb")),
        ("cannot use its temporary folder", "os.lstat = refuse"),
        ("cannot use a socket of its own", "socket.socket.bind = refuse"),
        ("cannot run mktemp", "os.environ['PATH'] = '/nowhere'"),
    ],
)
def test_a_wrong_answer_of_the_system_is_named(reason, prelude):
    assert probe._probed(StandIn("stand-in", prelude=prelude)).problem == f"In stand-in, a command {reason}."


@pytest.mark.parametrize(("switch", "has_profile"), [("1", False), ("1", True), ("0", False)])
def test_the_fix_for_apparmor_is_named_only_where_it_helps(tmp_path, monkeypatch, switch, has_profile):
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    program.chmod(0o755)
    (tmp_path / "switch").write_text(f"{switch}\n")
    monkeypatch.setattr(probe, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(probe, "_UBUNTUS_PROFILE", tmp_path if has_profile else tmp_path / "missing")
    monkeypatch.setenv("PATH", str(tmp_path))
    problem = probe.find_backend().problem
    assert "uid map: Permission denied" in problem
    fix = f"profile bwrap {program} flags=(unconfined) {{ userns, }}` as /etc/apparmor.d/bwrap"
    assert (fix in problem) == (switch == "1" and not has_profile)


def test_the_profile_pins_guarded_folders_and_opens_the_way_to_the_temporary_one():
    policy = SandboxPolicy(
        Path("/data/a/tmp"), writable=[Path("/work")], hidden=[Path("/data"), Path("/work/app/.env")]
    )
    _, _, profile, *parameters, _ = seatbelt.arguments("sandbox-exec", policy)
    for parameter in parameters:
        name, _, path = parameter.removeprefix("-D").partition("=")
        profile = profile.replace(f'(param "{name}")', path)
    assert [line for line in profile.splitlines() if "(literal /" in line] == [
        "(allow file-read-metadata (literal /data))",
        "(allow file-read-metadata (literal /data/a))",
        "(deny file-write-unlink (literal /work))",
        "(deny file-write-unlink (literal /work/app))",
    ]
    assert profile.count("(") == profile.count(")")


@pytest.mark.parametrize(
    ("options", "made"), [("", "tmp/tmp."), ("-d -t build", "tmp/build."), ("-d $PWD/own.XXXXXX", "own.")]
)
def test_mktemp_uses_the_temporary_folder_unless_it_is_given_a_template(tmp_path, options, made):
    variables = probe.SandboxBackend().temporary_variables(probe.make_scratch(tmp_path))
    printed = subprocess.check_output(
        f"mktemp {options}", shell=True, cwd=tmp_path, env=os.environ | variables, text=True
    )
    assert printed.startswith(f"{tmp_path}/{made}")
    assert os.path.isdir(printed.strip()) == ("-d" in options)


async def test_without_mounts_the_temporary_folder_is_short_and_goes_with_the_task(
    project, service, drive, monkeypatch
):
    monkeypatch.setattr(sandbox, "find_backend", lambda: StandIn("stand-in"))
    service.script(call("execute_command", command="mktemp -d > made"), done())
    driver = drive(attended=False, sandbox=True)
    await driver.run()
    made = Path(project.read("made").strip())
    assert made.is_relative_to(f"/tmp/tenon-{os.getuid()}") and len(str(made)) < 60
    await driver.agent.close()
    assert not made.parents[1].exists()
