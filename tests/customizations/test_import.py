import json
import tomllib

from tenon.config.json_files import applications_dir
from tenon.mcp.config import load


def test_import_shows_and_then_copies_only_what_is_no_wider(project):
    home, hooks = project.home, {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}
    allow = ["Bash(npm test:*)", "Bash(ls *)", "Bash(make clean)", "Bash(git:*)", "Read(~/x)"]
    permissions = {"allow": allow, "ask": ["Bash(git push:*)"], "deny": ["Bash(rm -rf)", "Read(.env)"]}
    project.write(home / ".claude/settings.json", json.dumps({"hooks": hooks, "permissions": permissions}))
    project.write(home / ".cursor/mcp.json", "{broken")
    project.write(home / "config.toml", '# mine\nallow_commands = ["ls"]\n')
    shown = project.tenon("import", "--dry-run").stdout
    assert "Stop: say done" in shown and "not valid JSON" in shown and not (home / "hooks.json").exists()
    assert all(f"`{rule}`" in shown for rule in ("make clean", "git:*", "Read(.env)"))
    assert project.tenon("import").returncode == 0
    text = (home / "config.toml").read_text()
    assert tomllib.loads(text) == {"allow_commands": ["ls", "npm test"], "deny_commands": ["rm -rf"]}
    assert "# mine" in text and json.loads((home / "hooks.json").read_text()) == {"hooks": hooks}
    assert "Nothing new" in project.tenon("import").stdout


def test_servers_come_from_cline_claudes_projects_and_vs_code(project, tmp_path):
    nested = {"transport": {"type": "stdio", "command": "a", "args": ["b"]}, "autoApprove": ["t"]}
    project.write(
        project.home / ".cline/data/settings/cline_mcp_settings.json",
        json.dumps({"mcpServers": {"cline": nested}}),
    )
    own = {project.root.as_posix(): {"mcpServers": {"here": {"command": "c"}}}}
    project.write(project.home / ".claude.json", json.dumps({"projects": own}))
    code = {"command": "no-such-program", "env": {"KEY": "${input:key}", "AT": "${input:at}"}}
    inputs = [{"id": "key", "description": "The key"}, {"id": "at", "default": "eu"}]
    assert applications_dir().is_relative_to(project.home), "This would overwrite the user's own file."
    project.write(
        applications_dir() / "Code/User/mcp.json", json.dumps({"servers": {"code": code}, "inputs": inputs})
    )
    project.tenon("import")
    servers, warnings = load(project.root)
    assert servers["cline"].address.command == ("a", "b") and "here" in servers and not warnings
    assert "here" not in load(tmp_path)[0] and "tenon mcp login" in servers["code"].error
    project.tenon("mcp", "login", "code", input="sesame\n\n")
    assert load(project.root)[0]["code"].address.env == {"KEY": "sesame", "AT": "eu"}
