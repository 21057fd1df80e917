import json
import shutil

import pytest

from support import Reply, call
from support.chat_service import refuses
from support.service_rules import Rule, within


def lines(done, verdict):
    return {line.split()[1]: line for line in done.stdout.splitlines() if line.startswith(verdict)}


def test_a_working_set_up_passes(project, service):
    service.script("OK")
    done = project.tenon("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    passed = [name for name in lines(done, "ok") if name != "sandbox"]  # which not every system has
    assert passed == ["settings", "key", "model", "data", "server", "ripgrep", "git", "MCP"]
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


@pytest.mark.parametrize(
    ("answers", "verdict", "hint"),
    [
        ([Reply("No.")], "note", 'tool_format = "xml"'),
        ([refuses("This model does not support tools.")], "FAIL", 'tool_format = "xml"'),
        ([Reply(call("get_word")), refuses("Results are not welcome."), Reply("OK")], "FAIL", "not welcome"),
    ],
)
def test_a_model_that_cannot_use_tools_is_found(project, compatible, answers, verdict, hint):
    project.configure(provider="openai", base_url=compatible.url, model="m")
    compatible.script(*answers)
    assert hint in lines(project.tenon("doctor"), verdict)["model"]


def test_a_small_window_is_found(project, service):
    service.window = 4096
    service.script(call("get_word"), "otter")
    done = project.tenon("doctor")
    assert "calls tools" in lines(done, "ok")["model"] and service.last.result.text == "otter"
    assert "4,096 tokens is too small" in lines(done, "note")["model"]
    assert done.returncode == 0 and "All is well" not in done.stdout


def long_task(request):
    if "get_word" in request.text:
        return "otter" if request.results else call("get_word")
    if "Read note.txt" in request.news and "otter" not in request.text:
        return call("read_file", path="note.txt")
    if "Count from 1" in request.news and "Never mind" not in request.news:
        return Reply("1\n" * 200, fault="stall")
    return Reply("OK.", usage={"input_tokens": len(json.dumps(request.body)) // 4})


def test_the_long_task_says_what_held_and_leaves_nothing_behind(project, service):
    service.script(*[long_task] * 20)
    done = project.tenon("doctor", "--task")
    held = {"tools", "image", "steering", "cancel", "compact", "resume", "spent"}
    assert done.returncode == 0 and held < lines(done, "ok").keys(), done.stdout + done.stderr
    assert any(request.hung_up for request in service.requests)
    assert not list(project.home.rglob("*.jsonl"))


def test_the_long_task_names_what_the_service_refused(project, service):
    def has_image(request):
        return any(within(request.body["messages"], "image"))

    service.rules = [Rule("anthropic", "made up", "No pictures.", has_image)]
    service.script(*[long_task] * 20)
    done = project.tenon("doctor", "--task")
    assert "No pictures" in lines(done, "note")["image"] and "resume" in lines(done, "ok")


def test_a_missing_sandbox_is_not_blamed_on_the_model(project, service, tmp_path):
    only_git = tmp_path / "only-git"
    only_git.mkdir()
    (only_git / "git").symlink_to(shutil.which("git"))
    service.script(Reply(call("get_word")), "otter")
    done = project.tenon("doctor", env={"PATH": str(only_git)})
    if "sandbox" not in lines(done, "note"):
        pytest.skip("This system's sandbox needs no program on the PATH.")
    assert done.stdout.endswith("All is well.\n")
