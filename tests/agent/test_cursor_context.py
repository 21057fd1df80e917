from support import call, done, edit
from support.editor import FakeEditor, FakeLanguageServers
from tenon.core.editor import EditorView, UserEdit
from tenon.core.language_servers import Diagnostic, SourceLocation

SOURCE = (
    "def other():\r\n    return 1\r\n\r\n\r\nclass Range:\r\n    def clamp(self):\r\n        return low\r\n"
)
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class EditorWithCursor(FakeEditor):
    cursor = None
    edits = ()

    def point_at(self, name, line):
        self.open(name)
        self.cursor = SourceLocation(self.root / name, line)

    def view(self):
        return EditorView(cursor=self.cursor)

    def user_edits(self):
        return self.edits


async def test_the_definition_its_problems_and_the_last_edits_are_told_once(project, service, drive):
    path = project.write("a.py", SOURCE)
    servers = FakeLanguageServers()
    servers.diagnostics = lambda: {
        path: [Diagnostic(path, 2, "error", "far", ""), Diagnostic(path, 7, "error", "near", "")]
    }
    editor = EditorWithCursor(project.root, servers)
    editor.point_at("a.py", 7)
    editor.type("a.py", SOURCE.replace("low", "typed"))
    editor.edits = [UserEdit(path, 7, ("        return low\r\n",), ("        return typed\r\n",))]
    service.script(done(), edit("a.py", "        return typed", "        return high"), done())
    driver = drive(editor=editor, yes=True)
    await driver.run()
    code = ["a.py, in Range.clamp", "6 |     def clamp(self):", "7 |         return typed"]
    assert service.last.section("Code at the Cursor") == code
    assert service.last.section("Problems at the Cursor") == ["a.py:7: error: near"]
    edits = ["a.py:7", "-        return low", "+        return typed"]
    assert service.last.section("The User's Last Edits") == edits
    await driver.run(task_id=driver.task_id)
    assert "at the Cursor" not in service.requests[1].news
    assert "Last Edits" not in service.requests[1].news
    assert editor.text("a.py") == SOURCE.replace("low", "high")


async def test_only_what_was_shown_counts_as_seen(project, service, drive):
    project.write("short.py", "def f():\n    return 1\n")
    project.write("long.py", "def f():\n" + "".join(f"    x{number} = 1\n" for number in range(900)))
    editor = EditorWithCursor(project.root)
    for name, line, is_refused in (("short.py", 2, False), ("long.py", 500, True)):
        editor.point_at(name, line)
        service.script(call("write_to_file", path=name, content="def f():\n    return 2\n"), done())
        await drive(editor=editor, yes=True).run()
        assert service.last.result.is_error == is_refused
    code = service.requests[-2].section("Code at the Cursor")
    assert code[1:3] == ["1 | def f():", "…"]
    assert "500 |     x498 = 1" in code
    assert len("\n".join(code)) < 2100


async def test_secrets_stay_out(project, service, drive):
    secret = project.write(".env", "plain words\n")
    path = project.write("a.py", f"x = '{'y ' * 135}{TOKEN}'\n")
    editor = EditorWithCursor(project.root)
    editor.edits = [
        UserEdit(secret, 1, ("\n",), ("plain words\n",)),
        UserEdit(path, 1, (f"x = '{TOKEN[:30]}'\n",), (f"x = '{TOKEN}'\n",)),
    ]
    for name in (".env", "a.py"):
        editor.point_at(name, 1)
        service.script(done())
        await drive(editor=editor, yes=True).run()
        assert "plain words" not in service.last.text
        assert TOKEN[:10] not in service.last.text
    assert "[secret-" in service.last.section("Code at the Cursor")[1]
