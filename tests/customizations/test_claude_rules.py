"""A hook's `if` and a project's `permissions.deny`, in Claude Code's syntax."""

import json
from pathlib import Path

import pytest

from support import call, done
from tenon.config.claude_rules import ClaudeRule
from tenon.policy.claude_rules import condition_holds
from tenon.policy.command_rules import is_allowed, only_reads, rules_to_allow


def shell(command):
    return call("execute_command", command=command)


@pytest.mark.parametrize(
    ("rule", "command", "holds"),
    [
        ("Bash(touch *)", "CI=1 touch x", True),
        ("Bash(touch *)", "echo $(touch x)", True),
        ("Bash(touch *)", "echo `touch x`", True),
        ("Bash(touch *)", "$PROGRAM x", True),
        ("Bash(touch *)", "echo 'unclosed", True),
        ("Bash(touch *)", 'echo "touch $HOME"', False),
        ("Bash(touch *)", "touchy", False),
        ("Bash(git push:*)", "make && git push", True),
        ("Bash(git push:*)", "git status", False),
        ("Bash", "anything", True),
        ("Edit(*.ts)", "touch a.ts", False),
    ],
)
def test_a_condition_on_commands(tmp_path, rule, command, holds):
    assert condition_holds(ClaudeRule(rule, tmp_path), ["Bash"], {"command": command}) == holds


@pytest.mark.parametrize(
    ("rule", "tool", "name", "holds"),
    [
        ("Edit(**/*.ts)", "Edit", "a.ts", True),
        ("Edit(*.ts)", "Write", "src/a.ts", True),
        ("Edit(/src/**)", "Edit", "lib/src/a.ts", False),
        ("Read(./.env)", "Read", ".env", True),
        ("Read(./.env)", "Read", "web/.env", False),
        ("Read(.env)", "Read", "web/.env", True),
        ("Read(~/notes/*)", "Read", "~/notes/a.md", True),
        ("Read(//**/*.pem)", "Read", "a.pem", True),
    ],
)
def test_a_condition_on_paths(tmp_path, rule, tool, name, holds):
    given = {"file_path": str(tmp_path / Path(name).expanduser())}
    assert condition_holds(ClaudeRule(rule, tmp_path), [tool], given) == holds


async def test_a_projects_denials_hold_without_trust_and_despite_yes(project, service, drive):
    denied = [
        "Bash(touch no:*)",
        "Bash(* --force)",
        "Read(./data/**)",
        "Edit(/made/**)",
        "WebFetch(domain:*.invalid)",
    ]
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": denied}}))
    project.write("data/pay.csv", "private")
    refused = [
        shell("CI=1 touch no"),
        shell("true && touch no2 --force"),
        call("read_file", path="data/pay.csv"),
        call("fetch_url", url="https://docs.invalid/"),
        call("write_to_file", path="made/a.txt", content="x"),
    ]
    service.script([shell("touch yes"), call("search_files", regex="priv"), *refused], done())
    driver = drive(yes=True, attended=False)
    assert len((await driver.run()).refused) == len(refused)
    assert "private" not in service.last.text
    assert sorted(path.name for path in project.root.iterdir()) == [".claude", ".git", "data", "yes"]
    assert "Bash(* --force)" in await driver.agent.context_report(None)


@pytest.mark.parametrize("variables", ["CI=1", "NODE_ENV=test V=1", "TZ=Asia/Tokyo", "RUST_LOG=app=debug"])
def test_a_variable_that_only_sets_a_mode_needs_no_rule(tmp_path, variables):
    assert is_allowed(f"{variables} make", ["make"], tmp_path)
    assert rules_to_allow(f"{variables} pytest", [], tmp_path) == ("pytest",)
    assert not only_reads(f"{variables} git diff --output=a", (), tmp_path)
    assert not is_allowed(f"{variables} printf -v 'a[$(b)]' c", ["printf"], tmp_path)


@pytest.mark.parametrize(
    "variables",
    [
        "LD_PRELOAD=a.so",
        "PATH=1",
        "BASH_ENV=1",
        "CI=1 NODE_OPTIONS=-r",
        "CC=evil",
        "MAKEFILES=1",
        "CI=$X",
        "TERM=../a",
    ],
)
def test_a_variable_that_can_load_code_still_asks(tmp_path, variables):
    assert not is_allowed(f"{variables} make", ["make"], tmp_path)
