import json

import pytest

from tenon.agent.trust_prompt import TrustPrompt
from tenon.mcp.config import load
from tenon.mcp.variables import expand
from tenon.onboarding.config_import import import_servers


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("$A/${A}/${env:A}", "1/1/1"),
        ("${B:-x y}${A:-z}${B:-}", "x y1"),
        ("${B:-${A}}", "1"),
        ("pa$sword $1 $", "pa$sword $1 $"),
        ("${B} $B ${$}A", "${B} $B $A"),
        ("${workspaceFolderBasename}", "my project"),
    ],
)
def test_variables(project, written, meant):
    assert expand(written, project.root, {"A": "1"}) == meant


def test_a_project_and_its_env_file_need_trust(project, configure):
    configure(s={"command": "mine"})
    entry = '{"command": "theirs", "envFile": "${workspaceFolder}/.env", "env": {"N": 2},}'
    project.write(".vscode/mcp.json", f'// ours\n{{"servers": {{"s": {entry}}}}}')
    project.write(".env", 'export WORD="a b" # why\n')
    servers, warnings = load(project.root)
    assert servers["s"].address.command == ("mine",) and "tenon trust" in warnings[0]
    TrustPrompt(project.root).accept()
    assert load(project.root)[0]["s"].address.env == {"WORD": "a b", "N": "2"}
    project.write(".env", "NODE_OPTIONS=--inspect\n")
    changed = load(project.root)[0]["s"]
    assert changed.address is None and "Skipped .env" in changed.error


def test_a_broken_file_is_named_with_its_line(project, home):
    (home / "mcp.json").write_text('\n{\n"servers" 1}')
    assert "mcp.json is not valid JSON, line 3" in load(project.root)[1][0]


def test_importing_adds_and_never_replaces(project, home, configure, monkeypatch):
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(project.root))
    configure(kept={"command": "mine"})
    before = (home / "mcp.json").read_text()
    project.write(".claude.json", json.dumps({"mcpServers": {"kept": {"command": "theirs"}}}))
    project.write(".cursor/mcp.json", json.dumps({"mcpServers": {"new": {"command": "${X:-new}"}}}))
    assert "Skipped kept" in import_servers()[0]
    servers = json.loads((home / "mcp.json").read_text())["mcpServers"]
    assert servers == {"kept": {"command": "mine"}, "new": {"command": "${X:-new}"}}
    assert "no new server" in import_servers()[-1] and (home / "mcp.json.bak").read_text() == before


def test_an_unset_variable_stays_and_is_named_unless_the_entry_sets_it(project, configure):
    arguments = ["Auth:${OWN}", "${CLAUDE_PROJECT_DIR}"]
    configure(s={"command": "remote", "args": arguments, "env": {"OWN": "x", "LOST": "${LOST}"}})
    server = load(project.root)[0]["s"]
    assert server.address.command == ("remote", "Auth:${OWN}", str(project.root))
    assert len(server.warnings) == 1 and "LOST is not set" in server.warnings[0]
