import json
import shutil
import sys

import pytest

from support import Reply, Think, call, done, edit

CHECK = f'"{sys.executable}" -B check.py'


async def test_a_task_reads_searches_edits_and_runs(project, service, drive, tool_format):
    project.write("rfc.md", "让 area 返回乘积。\n")
    project.write("shapes.py", "def area(w, h):\n    return w + h\n")
    project.write("check.py", "from shapes import area\nassert area(3, 4) == 12\nprint('fine')\n")
    service.script(
        ["Looking.", call("read_file", path="rfc.md")],
        [call("search_files", path=".", regex="def area"), call("list_code_definition_names", path=".")],
        call("execute_command", command=CHECK),
        edit("shapes.py", "    return w + h", "    return w * h"),
        [
            call("write_to_file", path="docs/变更.md", content="a < b & c\n"),
            call("execute_command", command=CHECK),
        ],
        done("完成了。"),
    )
    driver = drive(yes=True)
    ending = await driver.run("请完成 rfc.md")

    assert (ending.outcome, ending.answer) == ("done", "完成了。")
    first, read, searched, failed, _, passed = service.requests
    assert first.native == (tool_format == "native")
    assert first.news.startswith("<task>\n请完成 rfc.md\n</task>")
    assert "1 | 让 area 返回乘积。" in read.result.text
    assert ["area" in result.text for result in searched.results] == [True, True]
    assert "Exit code 1" in failed.result.text and not failed.result.is_error
    assert passed.results[1].text == "fine\n\nExit code 0."
    assert project.read("docs/变更.md") == "a < b & c\n"
    assert "".join(driver.said.split()) == "Looking.完成了。"
    assert (driver.events[0].type, driver.events[-1].type) == ("turn_started", "turn_ended")
    assert [one.id for one in driver.of("tool_started")] == [one.id for one in driver.of("tool_finished")]
    assert "+    return w * h" in await driver.agent.diff(None)


async def test_files_are_found_moved_renamed_within_and_deleted(project, service, drive, tool_format):
    project.write("lib/old.py", "foo = 1\nprint(foo)\n")
    project.write("junk.txt", "x\n")
    rename = edit("src/new.py", "foo", "bar")
    rename.arguments["all"] = True
    service.script(
        call("list_files", path=".", pattern="old.*"),
        [
            call("move_file", path="lib/old.py", new_path="src/new.py"),
            rename,
            call("delete_file", path="junk.txt"),
        ],
        done(),
    )
    await drive(yes=True).run()
    assert "lib/old.py" in service.requests[1].result.text
    assert project.read("src/new.py") == "bar = 1\nprint(bar)\n"
    assert not project.exists("lib/old.py") and not project.exists("junk.txt")


async def test_a_folder_without_git_works_and_stays_so(project, service, drive):
    shutil.rmtree(project.root / ".git")
    project.write("a.txt", "one\n")
    service.script(
        [edit("a.txt", "one", "two"), call("execute_command", command="cp a.txt b.txt")], "Copied."
    )
    driver = drive(yes=True)
    assert (await driver.run()).answer == "Copied."
    assert project.read("b.txt") == "two\n"
    assert (await driver.agent.undo(None)).complete
    assert [path.name for path in project.root.iterdir()] == ["a.txt"]
    assert project.read("a.txt") == "one\n"


async def test_thinking_is_shown_and_replayed_intact(project, service, drive, tool_format):
    project.write("a.txt", "one\n")
    thoughts = [Think("先读 it."), Think(""), Think("", redacted=True)]
    service.script(Reply(*thoughts, call("read_file", path="a.txt"), chunk=1), done())
    driver = drive()
    assert (await driver.run()).outcome == "done"
    replayed = service.last.messages[1]["content"]
    assert [one["type"] for one in replayed[:3]] == ["thinking", "thinking", "redacted_thinking"]
    assert "".join(event.text for event in driver.of("thinking")) == replayed[0]["thinking"] == "先读 it."


async def test_the_prompt_only_grows(project, service, drive, tool_format):
    project.write("a.txt", "one\n")
    service.script(
        [Think("Hm."), call("read_file", path="a.txt")], "A plan.", edit("a.txt", "one", "two"), done()
    )
    await drive().run(mode="plan")
    project.write("b.txt", "new\n")
    await drive(yes=True).run("Go on.", task_id="last")
    assert len(service.requests) == 4
    for earlier, later in zip(service.requests, service.requests[1:], strict=False):
        assert (later.system, later.body.get("tools")) == (earlier.system, earlier.body.get("tools"))
        assert later.messages[: len(earlier.messages)] == earlier.messages


async def test_prompt_and_declarations_stay_under_10_kb(service, drive, tool_format):
    service.script("Hello.")
    await drive().run()
    declared = service.last.system + json.dumps(service.last.body.get("tools", ""))
    assert ("edit_file" if service.last.native else "replace_in_file") in declared
    assert len(declared.encode()) < 10_000


@pytest.mark.parametrize(
    ("wrong", "hint"),
    [
        (call("open_file", path="a.txt"), "read_file"),
        (call("write_to_file", path="b.txt"), "content"),
        (call("read_file", path="a.txt", start_line="soon"), "start_line"),
        (call("read_file", path="gone.txt"), "does not exist"),
        (call("search_files", path=".", regex="(unclosed"), "regex"),
        (edit("a.txt", "absent", "two"), "SEARCH"),
        (call("write_to_file", path="a.txt", content="blind\n"), "not seen"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.name,
)
async def test_a_wrong_call_goes_back_to_the_model(project, service, drive, tool_format, wrong, hint):
    project.write("a.txt", "one\n")
    service.script(wrong, done())
    assert (await drive(yes=True).run()).outcome == "done"
    assert service.last.result.is_error and hint in service.last.result.text
    assert project.read("a.txt") == "one\n"


@pytest.mark.parametrize(("stop", "hint"), [(None, "not valid JSON"), ("max_tokens", "output limit")])
async def test_half_a_call_never_runs(project, service, drive, stop, hint):
    half = call("write_to_file")
    half.raw = '{"path": "a.txt", "content": "the first ha'
    service.script(Reply(half, stop=stop), done())
    await drive(yes=True).run()
    assert hint in service.last.result.text
    assert not project.exists("a.txt")


async def test_blank_text_and_repeated_ids_are_not_sent_back(service, drive):
    listing = call("list_files", path=".")
    listing.id = "same"
    service.script(["\n", listing, listing], listing, done())
    assert (await drive().run()).outcome == "done"
    assert [one["type"] for one in service.last.messages[1]["content"]] == ["tool_use"] * 2


async def test_no_completion_after_a_failed_call(service, drive, tool_format):
    service.script([call("read_file", path="gone"), done("All good.")], done("It is missing."))
    driver = drive()
    assert (await driver.run()).answer == "It is missing."
    assert "All good." not in driver.said


@pytest.mark.parametrize(("paths", "reason"), [("aaa", "same call"), ("abcdefgh", "8 calls")])
async def test_failing_on_and_on_stops_the_turn(service, drive, paths, reason):
    service.script(*(call("read_file", path=path) for path in paths))
    ending = await drive().run()
    assert ending.outcome == "limit" and reason in ending.error


async def test_a_turn_stopped_by_max_steps_can_go_on(service, drive):
    service.script(call("list_files", path="."), "Empty.")
    driver = drive(max_steps=1)
    assert (await driver.run()).outcome == "limit"
    assert (await driver.run("Go on.", task_id="last")).answer == "Empty."


async def test_commands_do_not_inherit_the_key(service, drive):
    service.script(call("execute_command", command='echo "key=[$ANTHROPIC_API_KEY]"'), done())
    await drive(yes=True).run()
    assert "key=[]" in service.last.result.text


async def test_a_command_that_times_out_is_an_error(service, drive):
    service.script(call("execute_command", command="sleep 600", timeout=0.2), done())
    await drive(yes=True).run()
    assert service.last.result.is_error and "timed out" in service.last.result.text


async def test_an_answer_that_the_output_limit_split_is_whole(service, drive, tool_format):
    parts = [Reply("One is", stop="max_tokens"), Reply(" ha", stop="max_tokens"), "lf."]
    service.script(call("run_subagent", prompt="Review."), *parts, *parts)
    assert (await drive().run()).answer == "One is half."
    assert "One is half." in service.requests[4].result.text


async def test_a_turns_end_says_what_changed_and_what_was_refused(project, service, drive):
    project.write("a.txt", "one\n")
    push = call("execute_command", command="git push")
    job = call("run_subagent", prompt="Test.", agent="general")
    move = call("move_file", path="a.txt", new_path="b.txt")
    service.script([move, push], job, call("execute_command", command="make test"), done(), done("All pass."))
    ending = await drive(attended=False, auto_approve=["read", "edit"], deny_commands=["git push"]).run()
    assert ending.changed == ("a.txt", "b.txt") and ending.cost > 0
    assert [call.title for call in ending.refused] == ["Run git push", "Run make test"]
    assert ending.text == (
        "Changed 2 files: a.txt, b.txt. Refused 2 calls: Run git push, Run make test. "
        "No command ran after the last edit."
    )


async def test_a_call_that_stayed_text_is_pointed_out(service, drive):
    service.script("<tool_call>\n<function=list_files>\n</function>\n</tool_call>")
    await (driver := drive()).run()
    assert "did not run" in driver.of("notice")[0].text
