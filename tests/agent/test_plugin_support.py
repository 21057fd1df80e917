import json
import threading

from support import FakeEditor, FakeLanguageServers, Reply, call, done, edit, eventually
from tenon.config.settings import Settings
from tenon.context.prompt import make_setup
from tenon.core.language_servers import Diagnostic, Report
from tenon.lsp.plugin.editor import PluginEditor


class Linting(FakeEditor):
    """Its language server objects to every line that says `bad`."""

    capabilities = PluginEditor.capabilities

    def __init__(self, root):
        super().__init__(root, FakeLanguageServers())
        self.language_servers.diagnostics = self.diagnostics
        self.language_servers.diagnose = self.diagnose

    async def diagnose(self, paths, seconds):
        return {path: Report("checked", tuple(self.diagnostics()[path])) for path in paths}

    def diagnostics(self):
        return {
            buffer.path: [
                Diagnostic(buffer.path, number, "error", "not good", "lint")
                for number, line in enumerate(buffer.text.split("\n"), 1)
                if "bad" in line
            ]
            for buffer in self.buffers()
        }


async def test_only_new_diagnostics_are_told_and_problems_gives_all(drive, project, service):
    editor = Linting(project.root)
    for name in ("a.py", ".env"):
        project.write(name, "one\n\n\n\nbad\n")
        editor.open(name)
    service.script(edit("a.py", "one", "first\nbad too"), call("list_files", path="."), done(), done())
    driver = drive(yes=True, editor=editor)
    await driver.run()
    assert [one.section("New Diagnostics") for one in service.requests] == [
        None,
        ["a.py:2: error: not good [lint]"],
        None,
    ]
    await driver.run("Fix @problems.")
    assert "a.py:2: error" in service.last.news and "a.py:6: error" in service.last.news
    assert ".env:5" not in service.last.news


async def test_the_editors_tools_fail_kindly_in_the_terminal(drive, project, service):
    project.write("a.py", "x = 1\n")
    service.script(done(), call("find_references", path="a.py", line=1, symbol="x"), done(), done())
    in_editor = drive(editor=Linting(project.root))
    await in_editor.run()
    await drive().run(task_id=in_editor.task_id)
    assert (
        "rename_symbol" in json.dumps(service.last.body["tools"])
        and "search_files" in service.last.result.text
    )
    await drive().run()
    assert "rename_symbol" not in json.dumps(service.last.body["tools"])


def test_prompt_and_declarations_stay_under_10_kb_with_a_plugin():
    assert len(json.dumps(make_setup(Settings(), has_language_servers=True), default=vars)) < 10_000


async def test_the_picture_holds_what_is_streaming_and_waiting(drive, service):
    go_on = threading.Event()
    service.script(
        Reply("word " * 60, call("execute_command", command="true"), midway=lambda: go_on.wait(30))
    )
    driver = drive()
    task = await driver.start()

    def picture_now():
        return driver.agent.events(task) + driver.agent.live_events(task)

    assert [event.type for event in picture_now()] == ["turn_started"]
    await eventually(lambda: driver.said)
    assert picture_now()[-1].text == driver.said
    go_on.set()
    asked = await driver.until("approval_asked")
    picture = picture_now()
    assert picture[-1] == asked and [event.text for event in picture if event.type == "text"] == [
        "word " * 60
    ]


async def test_changed_files_show_the_agents_part_alone(drive, project, service):
    project.write("a.txt", "one\ntwo\nthree\n")
    calls = [edit("a.txt", "three", "3"), call("move_file", path="a.txt", new_path="b.txt")]
    service.script([*calls, call("write_to_file", path="c.txt", content="new\n")], done())
    driver = drive(yes=True)
    await driver.run()
    project.write("b.txt", "mine\none\ntwo\n3\n")
    moved, created = await driver.agent.changed_files(None)
    assert (moved.path, moved.summary, moved.before) == (
        "b.txt",
        "moved from a.txt, +1 -1",
        "mine\none\ntwo\nthree\n",
    )
    assert [(hunk.line, hunk.text) for hunk in moved.hunks] == [(4, "3")]
    assert (created.summary, created.before) == ("created", None)
