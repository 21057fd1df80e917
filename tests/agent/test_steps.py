"""What saves the model a step, or stops it wasting them."""

import asyncio
import json
import re

import pytest

from support import FakeEditor, FakeLanguageServers, call, done, edit
from tenon.core.editor import Buffer
from tenon.core.language_servers import Diagnostic, Report
from tenon.workspace.files import Files


def shell(command, **more):
    return call("execute_command", command=command, **more)


async def test_long_output_shows_its_errors_and_is_kept_for_reading_only(
    project, service, drive, tool_format
):
    def use_the_file(request):
        path = re.fullmatch(r"(?s).*\nFull output: (.+)", request.result.text)[1]
        search = call("search_files", path=path, regex="^ok 7000$")
        return [search, call("read_file", path=path, start_line=-1), call("delete_file", path=path)]

    noise = "seq -f 'test_a[ValueError-%g] PASSED' 1 3000; seq -f 'error in retry %g' 1 500"
    noise += "; seq -f 'ok %g' 3001 9000"
    service.script(shell(f"{noise}; echo ValueError: 4711; seq 9000"), use_the_file, done())
    await drive(yes=True, attended=False).run()
    shown = service.requests[1].result.text
    assert "\nValueError: 4711\n" in shown and shown.count("error in retry") == 1 and len(shown) < 8600
    assert shown.count("PASSED") == 1
    found, last, deleted = service.last.results
    assert "ok 7000" in found.text and last.text.endswith("| 9000") and deleted.is_error


async def test_output_is_decoded_as_files_are(project, service, drive):
    text = "Die Größe der Datei überschreitet das Maß für gewöhnliche Fälle.\n"
    project.write("a.txt", text.encode("cp1252"))
    service.script(shell("cat a.txt"), done())
    await drive(yes=True).run()
    assert text in service.last.result.text


async def test_a_background_command_is_awaited_until_it_prints_something(project, service, drive):
    line = "sleep 1.5; echo up $((1+1)); until [ -e go ]; do sleep .05; done; echo done $((2+2)); sleep 60"
    service.script(
        shell(line, until=r"^up \d"),
        call("command_status", id=1, until=r"up \d", wait=0.1),
        [
            shell("touch go"),
            call("command_status", id=1, until=r"done \d"),
            call("command_status", id=1, until="("),
        ],
        done(),
    )
    await drive(yes=True).run()
    assert "up 2" in service.requests[1].result.text and "not matched" in service.requests[2].result.text
    assert "done 4" in service.last.results[1].text and "not a valid regex" in service.last.results[2].text


async def test_a_timeout_in_milliseconds_is_taken_as_meant(service, drive, monkeypatch):
    monkeypatch.setattr("tenon.tools.execute_command._MILLISECONDS_FROM", 100)
    service.script(shell("sleep 60", timeout=200), done())
    await drive(yes=True).run()
    assert "timed out after 0.2 s" in service.last.result.text


async def test_a_failed_edit_skips_the_commands_after_it_but_not_the_reads(project, service, drive):
    project.write("a.txt", "one\n")
    service.script(
        [edit("a.txt", "missing", "two"), shell("touch ran"), call("read_file", path="a.txt")], done()
    )
    await drive(yes=True).run()
    assert [result.is_error for result in service.last.results] == [True, True, False]
    assert not project.exists("ran")


async def test_an_edit_that_breaks_the_syntax_says_so_to_both(project, service, drive):
    project.write("a.json", '{"a": 1}\n')
    service.script(edit("a.json", '{"a": 1}', '{"a": }'), done())
    driver = drive(yes=True)
    await driver.run()
    assert (
        "Syntax error" in service.last.result.text and "syntax error" in driver.of("tool_finished")[0].summary
    )


async def test_neighbouring_reads_overlap_and_answer_in_order(project, service, drive, monkeypatch):
    both, read = asyncio.Barrier(2), Files.text

    async def together(self, path):
        if path.suffix == ".txt":
            await both.wait()
        return await read(self, path)

    monkeypatch.setattr(Files, "text", together)
    names = ["a.txt", ".env", "b.txt"]
    for name in names:
        project.write(name, f"in {name}\n")
    service.script([call("read_file", path=name) for name in names], done())
    await drive(answers=["reject"]).run()
    first, secret, last = service.last.results
    assert "in a.txt" in first.text and "rejected" in secret.text and "in b.txt" in last.text


@pytest.mark.parametrize("paths", [["a"], ["a", "b"]])
async def test_a_model_that_goes_in_circles_is_told_and_then_stopped(project, service, drive, paths):
    project.write("a", "1\n"), project.write("b", "2\n")
    service.script(*[call("read_file", path=path) for path in paths] * 20)
    ending = await drive().run()
    assert ending.outcome == "limit" and "same result" in ending.error
    assert "repeats" in service.last.result.text and len(service.requests) < 20


async def test_waiting_and_checking_after_progress_are_no_repeats(service, drive):
    checks = [[shell(f"echo {n}"), shell("true")] for n in range(9)]
    service.script(shell("sleep 60", background=True), *[call("command_status", id=1)] * 9, *checks, done())
    assert (await drive(yes=True).run()).outcome == "done"
    assert "repeats" not in service.last.text


async def test_the_fixed_prompt_is_small_and_has_no_tool_that_cannot_be_used(
    project, service, drive, tool_format
):
    editor = FakeEditor(project.root, FakeLanguageServers())
    service.script(done(), done())
    driver = drive(editor=editor)
    await driver.run("First.")
    assert "use_mcp_tool" not in json.dumps(service.last.body)
    (project.home / "mcp.json").write_text(json.dumps({"mcpServers": {"x": {"command": "no-such-program"}}}))
    await driver.run("Second.", task_id=driver.task_id)
    fixed = service.last.system + json.dumps(service.last.body.get("tools", ""), separators=(",", ":"))
    assert "use_mcp_tool" in fixed and len(fixed) < 10_000 and "First." in service.last.text


class Checking(FakeLanguageServers):
    """Like VS Code, it reports nothing of a file without problems."""

    def __init__(self, root):
        self.root = root

    def diagnostics(self):
        broken = self.root / "user.ts"
        is_broken = "renamed" in (self.root / "lib.ts").read_text()
        return {broken: [Diagnostic(broken, 30, "error", "No export `old`.", "ts")]} if is_broken else {}

    async def diagnose(self, paths, seconds):
        reports = {path: Report("checked", tuple(found)) for path, found in self.diagnostics().items()}
        return {path: reports.get(path, Report("checking")) for path in paths}


async def test_an_error_in_another_file_and_an_unchecked_file_are_told(project, service, drive):
    project.write("lib.ts", "export const old = 1;\n"), project.write("user.ts", "")
    editor = FakeEditor(project.root, Checking(project.root))
    editor._buffers[project.root / "user.ts"] = Buffer(project.root / "user.ts", "", 1, unsaved=False)
    service.script(edit("lib.ts", "export const old = 1;", "export const renamed = 1;"), done())
    await drive(editor=editor, yes=True).run()
    error, _, unchecked = service.last.section("New Diagnostics")
    assert error.startswith("user.ts:30: error") and "still checking lib.ts" in unchecked


async def test_other_folders_are_told_and_named_as_the_editor_does(project, service, drive, editor, tmp_path):
    (other := tmp_path.resolve() / "back").mkdir()
    (other / "a.txt").write_text("over there\n")
    editor.folders = lambda: {"app": project.root, "API": other}
    service.script(call("read_file", path="API/a.txt"), done())
    driver = drive(editor=editor)
    driver.client.other_folders = [other]
    await driver.run("See @API/a.txt")
    assert service.requests[0].section("Other Workspace Folders") == [f"API/ is {other.as_posix()}"]
    assert "over there" in service.requests[0].text and "over there" in service.last.result.text


async def test_an_escaped_space_is_attached_and_only_a_missing_path_is_warned_of(project, service, drive):
    project.write("my notes.md", "noted\n"), project.write("src/a.py", "")
    service.script(done())
    driver = drive()
    await driver.run(r"See @my\ notes.md, @src/gone and @gone.py. Ask @sam about @types/node and @app.route.")
    assert "noted" in service.last.text
    assert [notice.text.split()[3] for notice in driver.of("notice")] == ["src/gone.", "gone.py."]
