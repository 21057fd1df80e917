"""A terminal and an editor's buffers, through the server and its real clients."""

import subprocess

from support.project import TENON
from support.replies import done, edit
from support.waiting import wait_for

LINES = "".join(f"line {number}\n" for number in range(9))


def test_an_edit_from_a_subfolder_is_reviewed_in_the_editor_and_outlives_it(project, service, open_editor):
    def tenon(*arguments):
        options = {"cwd": project.root / "sub", "env": project.env, "timeout": 60}
        return subprocess.run([TENON, *arguments], capture_output=True, text=True, check=True, **options)

    project.write("sub/a.txt", LINES)
    editor = open_editor(plugin=True)
    editor.open("sub/a.txt")
    editor.type("sub/a.txt", "line 8", "typed")
    span = {"start": {"line": 8, "character": 0}, "end": {"line": 8, "character": 5}}
    editor.notify("tenon/editorState", selection={"uri": project.uri("sub/a.txt"), "range": span})
    editor.request("tenon/attach")

    service.script(edit("a.txt", "line 1", "ONE"), done())
    task = tenon("run", "--detach", "Shout.").stdout.strip()
    review = wait_for(lambda: editor.sent("tenon/review"))[0]["params"]
    assert '<selection name="a.txt" lines="9-9">\ntyped' in service.last.text
    answer = {"id": review["id"], "decision": "approve"}
    editor.request("workspace/executeCommand", command="tenon.answer", arguments=[answer])
    (request,) = wait_for(lambda: editor.sent("tenon/applyEdit"))
    editor.type("sub/a.txt", "line 1", "ONE")
    editor.send(id=request["id"], result={"applied": True})
    tenon("wait", task)

    editor.close()
    wait_for(lambda: "never saved" in tenon("diff").stderr)
    assert tenon("diff").stdout == ""
    tenon("redo")
    assert project.read("sub/a.txt") == LINES.replace("line 1", "ONE")
