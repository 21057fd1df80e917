"""Each family of models gets the edit tool that it knows, and may use the names that it is used to."""

import json

import pytest

from support import call, done, edit
from tenon.config.settings import Settings
from tenon.context.prompt import make_setup
from tenon.models.edit_formats import EDIT_TOOLS, edit_tool_for
from tenon.text.secrets.redactor import PLACEHOLDER


def string_edit(path, old, new, **more):
    return call("edit_file", file_path=path, old_string=old, new_string=new, **more)


def offered(request):
    return {tool["name"] for tool in request.body["tools"]} & set(EDIT_TOOLS.values())


@pytest.mark.parametrize(
    ("settings", "model", "tool"),
    [
        ({}, "claude-sonnet-5-6", "edit_file"),
        ({}, "glm-5", "replace_in_file"),
        ({"provider": "bedrock"}, "arn:aws:bedrock:us-east-1:1:application-inference-profile/x", "edit_file"),
        ({"provider": "openrouter"}, "anthropic/claude-opus-5", "edit_file"),
        ({"provider": "ollama"}, "qwen3-claude-opus-distilled", "replace_in_file"),
        ({"provider": "openai"}, "gpt-6.2-sol", "apply_patch"),
        ({"provider": "openrouter"}, "openai/GPT-5-mini", "apply_patch"),
        ({"provider": "openai"}, "gpt-oss-120b", "replace_in_file"),
        ({"provider": "openai"}, "gpt-4.1", "replace_in_file"),
        ({"provider": "azure"}, "gpt-35-turbo", "replace_in_file"),
        ({"tool_format": "xml"}, "claude-sonnet-5-6", "replace_in_file"),
        ({"edit_format": "patch"}, "claude-sonnet-5-6", "apply_patch"),
    ],
)
def test_the_tool_follows_the_family(settings, model, tool):
    assert edit_tool_for(Settings(**settings), model) == tool


@pytest.mark.parametrize(("edit_format", "tool"), EDIT_TOOLS.items())
async def test_only_the_offered_tool_is_ever_named(project, service, drive, edit_format, tool):
    project.write("a.txt", "one\n")
    service.script(call("write_to_file", path="a.txt", content="two\n"), done())
    await drive(yes=True, edit_format=edit_format).run()
    sent = json.dumps(service.last.body)
    assert [name for name in EDIT_TOOLS.values() if name in sent] == [tool]
    assert tool in service.last.result.text and "{edit_tool}" not in sent
    setup = make_setup(Settings(edit_format=edit_format), has_language_servers=True)
    assert len(json.dumps(setup, default=vars)) < 10_000


async def test_a_tool_that_was_not_offered_works_too(project, service, drive, tool_format):
    project.write("a b.html", "<p>\r\n\t<b>é</b>\r\n</p>".encode("utf-16"))
    service.script(
        string_edit("a b.html", "\t<b>é</b>", "\t<i>é</i>\n\t<br>"),
        string_edit("a b.html", "p>", "div>", replace_all=True),
        string_edit("new/c.txt", "", "made\n"),
        string_edit("new/c.txt", "", "lost\n"),
        done(),
    )
    await drive(yes=True, edit_format="blocks").run()
    assert (project.root / "a b.html").read_text("utf-16") == "<div>\n\t<i>é</i>\n\t<br>\n</div>"
    assert (project.root / "a b.html").read_bytes().decode("utf-16").count("\r\n") == 3
    assert project.read("new/c.txt") == "made\n" and "exists" in service.last.news


async def test_a_string_may_hold_a_placeholder_but_not_match_inside_its_secret(project, service, drive):
    secret = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
    project.write("a.py", f'KEY = "{secret}"\n')

    def rename(request):
        hidden = PLACEHOLDER.search(request.text)[0]
        return [string_edit("a.py", f'KEY = "{hidden}', f'TOKEN = "{hidden}'), string_edit("a.py", "K9", "x")]

    service.script(call("read_file", file_path="a.py"), rename, done())
    await drive(yes=True).run()
    assert project.read("a.py") == f'TOKEN = "{secret}"\n' and secret not in service.last.text


async def test_a_change_of_model_changes_the_tool_and_keeps_the_conversation(project, service, drive):
    project.write("a.txt", "one\n")
    service.script(string_edit("a.txt", "one", "two-4711"), done(), done(), done())
    driver = drive(yes=True)
    await driver.run("First.")
    assert offered(service.last) == {"edit_file"}
    for model, tool in [("other-model", "replace_in_file"), ("claude-opus-5", "edit_file")]:
        await drive(beside=driver, model=model).run("Next.", task_id=driver.task_id)
        assert offered(service.last) == {tool}
        assert "First." in service.last.text and "two-4711" in service.last.text


@pytest.mark.parametrize(
    "failing", [string_edit("b.txt", "absent", "x"), call("edit_file", file_path="b.txt")]
)
@pytest.mark.parametrize("order", [1, -1])
async def test_the_approval_names_the_edit_that_failed(project, service, drive, failing, order):
    project.write("a.txt", "one\n")
    project.write("b.txt", "one\n")
    service.script([edit("a.txt", "one", "two"), failing][::order], done())
    driver = drive(answers=["approve"])
    await driver.run()
    [warning] = driver.approvals[0].warnings
    assert "failed" in warning and "b.txt" in warning
    assert "Edited a.txt" in service.last.news and "nothing was" not in service.last.news.lower()


async def test_other_agents_names_are_understood(project, service, drive):
    project.write("sub dir/a.py", "one\nTwo\nthree\n")
    calls = [
        call("Read", file_path="sub dir/a.py", offset=2, limit=1),
        call("Grep", pattern="two", glob="*.py", output_mode="content", **{"-i": True, "-C": 0}),
        call("Glob", pattern="*.py"),
        call("exec_command", cmd="true; ls", workdir=str(project.root / "sub dir")),
        call("shell", command=["bash", "-lc", "echo $((2 + 3))"], workdir=str(project.root)),
        call("Bash", command="sleep 60", timeout=50, description="Waits."),
        call("TodoWrite", todos=[{"content": "Look", "status": "completed"}]),
    ]
    service.script(calls, done())
    driver = drive(yes=True)
    await driver.run()
    read, search, listing, in_folder, words, timed, _ = (result.text for result in service.last.results)
    assert "2 | Two" in read and "three" not in read
    assert "Two" in search and "three" not in search
    assert "a.py" in listing and "a.py" in in_folder and "5" in words and "0.05" in timed
    assert "Ignored" not in service.last.news
    assert "Run echo $((2 + 3))" in [event.title for event in driver.of("tool_started")]
    assert driver.of("todos")[0].text == "- [x] Look"


async def test_other_names_do_not_get_past_the_gate(project, service, drive):
    project.write(".env", "word=hidden-4711\n")
    calls = [
        call("Read", file_path=".env"),
        call("exec_command", cmd="touch ran; true", workdir="sub"),
        call("Edit", path="../outside.txt", old_string="", new_string="x"),
    ]
    (project.root / "sub").mkdir()
    service.script(calls, done())
    await drive(yes=True, attended=False, deny_commands=["touch"]).run()
    assert [result.is_error for result in service.last.results] == [True, True, True]
    assert "hidden-4711" not in service.last.text
    assert not project.exists("sub/ran") and not project.exists("../outside.txt")


@pytest.mark.parametrize(("field", "expected"), [("tools", "two\n"), ("disallowedTools", "one\n")])
async def test_a_subagents_list_covers_all_edit_tools(project, service, drive, field, expected):
    project.write(".claude/agents/fixer.md", f"---\ndescription: Fixes.\n{field}: replace_in_file\n---\nFix.")
    project.write("a.txt", "one\n")
    delegation = call("Task", subagent_type="fixer", prompt="Fix it.")
    service.script(delegation, string_edit("a.txt", "one", "two"), done(), done())
    await drive(yes=True).run()
    assert project.read("a.txt") == expected
