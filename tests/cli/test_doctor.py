import json


def lines(done, verdict):
    return {line.split()[1]: line for line in done.stdout.splitlines() if line.startswith(verdict)}


def test_a_working_set_up_passes(project, service):
    service.script("OK")
    done = project.tenon("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(lines(done, "ok")) == ["settings", "key", "model", "data", "ripgrep", "git", "MCP"]
    assert service.key not in done.stdout


def test_each_problem_is_named_with_its_remedy(project, tmp_path):
    project.configure(modle="m")
    servers = {"mcpServers": {"lost": {"command": "no-such-program"}}}
    (project.home / "mcp.json").write_text(json.dumps(servers))
    done = project.tenon("doctor", env={"ANTHROPIC_API_KEY": None, "PATH": str(tmp_path)})
    failed = lines(done, "FAIL")
    assert done.returncode == 1
    assert "`model`" in lines(done, "note")["settings"]
    assert "tenon setup" in failed["key"] and "Install git" in failed["git"]
    assert "lost" in failed["MCP"] and "no-such-program" in failed["MCP"]
