import re

from support import Reply, call, done
from tenon.core.user_message import Selection

LIST = call("list_files", path=".")


async def test_the_first_message_gives_the_time_and_the_files(project, service, drive):
    for name in ("src/deep/z.py", "README.md", "build/out.o"):
        project.write(name, "x\n")
    project.write(".gitignore", "build/\n")
    service.script("Hello.")
    await drive().run()
    (now,) = service.last.section("Current Time")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \(.+, UTC[+-]\d+:\d\d\)", now)
    files = service.last.section(f"Current Working Directory ({project.root}) Files")
    assert files == [".gitignore", "README.md", "src/deep/z.py"]
    assert "Visible Files" not in service.last.news


def test_the_time_is_in_the_users_zone(project, service):
    service.script("Hello.")
    assert project.tenon("run", "Hi.", env={"TZ": "Asia/Kolkata"}).returncode == 0
    assert service.last.section("Current Time")[0].endswith("(Asia/Kolkata, UTC+5:30)")


async def test_the_editors_view_and_selection_reach_the_model(project, service, drive, editor):
    for name in ("a.py", "b.py"):
        project.write(name, "saved\n")
        editor.open(name)
    editor.type("a.py", "typed\n")
    service.script("Hello.")
    await drive(editor=editor).run(attachments=(Selection("a.py", 1, 1, "typed\n"),))
    assert service.last.section("Fake Visible Files") == ["b.py"]
    assert service.last.section("Fake Open Tabs") == ["a.py", "b.py"]
    assert service.last.section("Unsaved Files") == ["a.py"]
    assert '<selection name="a.py" lines="1-1">\ntyped\n</selection>' in service.last.news


async def test_later_messages_carry_only_what_changed(project, service, drive, editor):
    project.write("a.py", "one\n")
    service.script(LIST, Reply(LIST, before=lambda: editor.open("a.py")), done())
    await drive(editor=editor).run()
    assert "<environment_details>" not in service.requests[1].news
    assert re.findall(r"^# (.*)", service.last.news, re.M) == ["Fake Visible Files", "Fake Open Tabs"]


async def test_the_users_changes_to_a_seen_file_are_told_once(project, service, drive):
    project.write("a.py", "one\ntwo\n")
    service.script(
        call("read_file", path="a.py"),
        Reply(LIST, before=lambda: project.write("a.py", "one\n2\n")),
        LIST,
        done(),
    )
    await drive().run()
    assert {"-two", "+2"} <= set(service.requests[2].section("Files Changed"))
    assert service.last.section("Files Changed") is None
