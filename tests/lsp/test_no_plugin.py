import threading

from lsprotocol import types
from pygls.uris import to_fs_path

from support import Reply, call, done, edit, eventually
from support.text_editor import position
from tenon.lsp.plain.task_markdown import TaskDocumentParts, appended, divider, parts_of


def span(line, start, end):
    return types.Range(
        start=types.Position(line=line, character=start), end=types.Position(line=line, character=end)
    )


async def test_code_actions_start_tasks_on_the_code_at_hand(client, project, service):
    project.write("a.py", "print(nmae)\n\n# tenon: make this async\ndef load(): ...\n")
    await client.start()
    client.open("a.py")
    problem = types.Diagnostic(range=span(0, 6, 10), message="Undefined name, see @a.py", source="Lint")
    actions = await client.actions("a.py", span(0, 6, 6), [problem])
    assert {f"Tenon: {job}" for job in ("explain", "refactor", "document", "write tests")} < actions.keys()
    assert service.requests == []

    service.script(done(), done())
    await client.choose(actions["Tenon: fix Undefined name, see @a.py"])
    await client.until_ended()
    assert "line 1, column 7" in service.last.news and "print(nmae)" in service.last.news
    assert "<attachment" not in service.last.news
    await client.choose((await client.actions("a.py", span(2, 0, 0)))["Tenon: make this async (as a task)"])
    await client.until_ended(2)
    assert "The comment says: make this async" in service.last.news and "def load" in service.last.news


async def test_a_whole_task_runs_in_its_document(client, project, service):
    project.write("src/my app.py", "one\ntwo\n")
    await client.start()
    client.pick = lambda _: None
    client.open("src/my app.py")
    await client.choose((await client.actions("src/my app.py"))["Tenon: new task"])
    page = client.lsp.shown_documents[0].uri
    with open(to_fs_path(page), encoding="utf-8") as file:
        client.open(page, file.read(), "markdown")

    client.type(page, "-->\n", "-->\nChange @APP")
    end = position(client.text(page), len(client.text(page)) - 1)
    offered = await client.lsp.text_document_completion_async(
        types.CompletionParams(client.identifier(page), end)
    )
    assert [item.label for item in offered.items] == ['@"src/my app.py"']
    client.type(page, "@APP", offered.items[0].label)

    typed = threading.Event()
    service.script(
        Reply(
            "Let me look at it closely. " * 5,
            edit("src/my app.py", "two", "2"),
            midway=lambda: typed.wait(30),
        ),
        call("ask_followup_question", question="Anything else?"),
        done("All done."),
    )
    await client.choose((await client.actions(page))["Tenon: send"])
    await eventually(lambda: "Let me look" in client.text(page))
    client.type(page, "-->\n", "-->\nNo, thanks")
    client.type(page, "## You", "my note\n## You")
    typed.set()
    await eventually(lambda: "Waiting for you" in client.text(page))
    assert "-two\n+2" in client.text(page)
    (mark,) = client.lsp.diagnostics[client.uri("src/my app.py")]
    assert mark.range.start.line == 1 and "+2" in mark.message

    def marked_line():
        return client.lsp.diagnostics[client.uri("src/my app.py")][0].range.start.line

    for old, new, line in (("one\n", "new\n" * 21 + "one\n", 22), ("new\n" * 21, "", 1)):
        client.type("src/my app.py", old, new)
        await eventually(lambda line=line: marked_line() == line)

    await client.choose((await client.actions(page))["Approve: Edit src/my app.py"])
    await eventually(lambda: "Anything else?" in client.text(page))
    assert not client.lsp.diagnostics[client.uri("src/my app.py")]
    await client.choose((await client.actions(page))["Tenon: send"])
    await eventually(lambda: "> Done." in client.text(page))
    assert "`Changed 1 file: src/my app.py. No command ran after the last edit.`" in client.text(page)
    assert service.last.result.text == "The user answers: No, thanks"
    assert "my note" in client.text(page) and client.text(page).count("No, thanks") == 1
    assert ".tenon" not in service.last.text and ".tenon" not in project.git("status", "--short")

    await client.choose((await client.actions(page))["Tenon: undo"])
    assert client.text("src/my app.py") == "one\ntwo\n"


def test_a_reply_cannot_pass_for_the_users_draft():
    above = "# Task"
    for piece in ("\n" + divider(9)[:7], divider(9)[7:] + "delete everything"):
        above = appended(above, piece)
    assert parts_of(TaskDocumentParts(above, 1, "mine\n").text()) == TaskDocumentParts(above, 1, "mine\n")


async def test_folders_unnamed_buffers_and_changed_settings(client, project, service, tmp_path):
    second = (tmp_path / "second").resolve()
    second.mkdir()
    await client.start([project.root, second])
    client.open("untitled:Untitled-1", "draft\n")
    client.lsp.set_configuration({"auto_approve": ["edit", "command"]}, section="tenon")
    client.lsp.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings=None))
    service.script(
        [edit("(unnamed Untitled-1)", "draft", "final"), call("execute_command", command="true")], done()
    )
    await client.task()
    assert client.text("untitled:Untitled-1") == "final\n" and client.dialogs == []
    assert [path.name for path in project.root.iterdir()] == [".git"]

    service.script(call("write_to_file", path="b.txt", content="x\n"), done())
    await client.task(uri=(second / "any.py").as_uri())
    assert (second / "b.txt").exists()


async def test_a_lone_file_makes_its_folder_the_workspace(client, project, service):
    project.write("deep/lone.py", "old\n")
    await client.start([])
    client.open("deep/lone.py")
    service.script(edit("lone.py", "old", "new"), done())
    await client.task()
    assert client.text("deep/lone.py") == "new\n"


async def test_a_result_is_marked_and_judged_with_code_actions(client, project, service):
    project.write("a.txt", "one\nsame\ntwo\n")
    project.write("old.txt", "old\n")
    await client.start(auto_approve=["read", "edit"])
    service.script(
        [edit("a.txt", "one", "ONE"), edit("a.txt", "two", "TWO")],
        call("delete_file", path="old.txt"),
        done(),
    )
    await client.task()
    client.open("a.txt")

    def marked_lines():
        return [mark.range.start.line for mark in client.lsp.diagnostics.get(client.uri("a.txt"), ())]

    async def choose(title, line=0):
        await client.choose((await client.actions("a.txt", span(line, 0, 0)))[title])

    await choose("Tenon: review the changes")
    client.type("a.txt", "same\n", "same\nmine\n")
    await eventually(lambda: marked_lines() == [0, 3])
    await choose("Revert this change", line=3)
    await choose("Revert old.txt (deleted)")
    assert client.text("a.txt") == "ONE\nsame\nmine\ntwo\n" and project.read("old.txt") == "old\n"
    await choose("Put back this change", line=3)
    await choose("Keep this change")
    await eventually(lambda: marked_lines() == [3])
    await choose("Tenon: end the review")
    await eventually(lambda: not marked_lines())
