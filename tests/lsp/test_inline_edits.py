import json
import threading

import pytest
from lsprotocol import converters, types

from support import HttpError, Reply, done, wait_for
from support.raw_editor import RawEditor
from support.text_editor import apply_edits, position

CONVERTER = converters.get_converter()
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Editor(RawEditor):
    """It takes edits for `a.py`, with a plugin or without."""

    def serve(self, message):
        super().serve(message)
        params = message.get("params")
        if message.get("method") == "tenon/applyEdit":
            self._take(message, params["edits"], params["version"])
        elif message.get("method") == "workspace/applyEdit":
            (change,) = params["edit"]["documentChanges"]
            self._take(message, change["edits"], change["textDocument"]["version"])

    def _take(self, message, edits, version):
        is_current = version == self.versions["a.py"]
        if is_current:
            self.report_changes(
                "a.py", *apply_edits(self.text, CONVERTER.structure(edits, list[types.TextEdit]))
            )
        self.send(id=message["id"], result={"applied": is_current})

    @property
    def text(self):
        return self.texts["a.py"]

    def command(self, name, **argument):
        answer = self.answer_to(self.ask("workspace/executeCommand", command=name, arguments=[argument]))
        return answer["error"]["message"] if "error" in answer else answer["result"]

    def place(self, part, name="a.py"):
        text = self.texts[name]
        span = types.Range(position(text, text.index(part)), position(text, text.index(part) + len(part)))
        return {"uri": self.project.uri(name), "range": CONVERTER.unstructure(span)}

    def edit(self, part, prompt="Change it.", **argument):
        return self.command("tenon.edit", prompt=prompt, **self.place(part), **argument)["id"]

    def choose(self, part, title):
        place = self.place(part)
        actions = self.request(
            "textDocument/codeAction",
            textDocument={"uri": place["uri"]},
            range=place["range"],
            context={"diagnostics": []},
        )
        command = next(action["command"] for action in actions if action["title"] == title)
        self.command(command["command"], **command["arguments"][0])

    def drawn(self, edit_id, condition):
        """Waits until the edit's newest state meets the condition."""

        def newest():
            states = [sent["params"] for sent in self.sent("tenon/inlineEdit")]
            state = [state for state in states if state["id"] == edit_id][-1]
            return condition(state) and state

        return wait_for(newest, "the edit's state")

    def settled(self, edit_id, prompt="Change it."):
        return self.drawn(edit_id, lambda state: state["status"] != "streaming" and state["prompt"] == prompt)

    def shown(self, part):
        return wait_for(lambda: part in json.dumps(self.sent("window/showMessage")), part)


@pytest.fixture
def start(project):
    editors = []

    def start(text, plugin):
        project.write("a.py", text)
        workspace = {"applyEdit": True, "workspaceEdit": {"documentChanges": True}}
        editors.append(Editor(project, plugin=plugin, workspace=workspace))
        editors[-1].open("a.py")
        return editors[-1]

    yield start
    for editor in editors:
        editor.close()


def test_a_plain_editor_gets_the_edit_in_its_buffer(start, project, service):
    filler = "".join(f"filler_{number} = {number}\r\n" for number in range(300))
    original = (
        f"{filler}name = '😀' + old\r\nend = 0\r\n# tenon: make it async\r\ndef load(): ...\r\n\r\n{filler}"
    )
    project.write("AGENTS.md", "Use type hints. " * 50)
    project.write("CLAUDE.md", "Too long. " * 500)
    editor = start(original, plugin=False)
    released = threading.Event()
    service.script(
        Reply(done(), before=lambda: released.wait(30)),
        Reply("```python\nnew\n```", before=lambda: editor.type("a.py", "end = 0", "end = 9")),
        "# tenon: make it async\nasync def load(): ...",
        Reply("end = 1", before=lambda: editor.type("a.py", "end = 9", "end = 8")),
        "end = 8 + 1",
    )
    editor.begin()
    wait_for(lambda: service.requests, "the task's request")

    editor.edit("old")
    wait_for(lambda: "'😀' + new\r\nend = 9\r\n" in editor.text, "the edit")
    request = service.last
    assert len(json.dumps(request.body)) < 3000 and not request.native
    assert "Use type hints." in request.text and "Too long." not in request.text
    assert project.read("a.py") == original

    editor.choose("# tenon", "Tenon: make it async")
    wait_for(lambda: "end = 9\r\nasync def load(): ...\r\n\r\nfiller_0" in editor.text, "the comment's edit")

    editor.edit("end = 9", "Add one.")
    editor.shown("You changed line 302, so the edit was not applied.")
    editor.shown("The model wrote:\\nend = 1")
    editor.choose("end = 8", "Tenon: try the edit again (Add one.)")
    wait_for(lambda: "end = 8 + 1" in editor.text, "the second try")
    assert "<selection>end = 8</selection>" in service.last.text
    assert len(editor.request("tenon/tasks")) == 1
    released.set()


def test_a_plugin_draws_refines_and_accepts_an_edit(start, project, service):
    editor = start("a = 1\nb = 1\nc = 1\n", plugin=True)
    drawn = threading.Event()
    service.script(
        Reply("```\na = 2\n" + "# a\n" * 20 + "b = 2\n```", chunk=6, midway=lambda: drawn.wait(30))
    )
    edit_id = editor.edit("a = 1\nb = 1\n", "Use two.", preview=True)
    streaming = editor.drawn(edit_id, lambda state: state["hunks"])
    assert streaming["status"] == "streaming" and streaming["text"].startswith("a = 2")
    drawn.set()
    editor.settled(edit_id, "Use two.")

    service.script("a = 2\nb = 3", "I cannot help with that.")
    editor.command("tenon.refineEdit", id=edit_id, prompt="Make b three.")
    editor.settled(edit_id, "Make b three.")
    assert "Use two." in service.last.text and "b = 2" in service.last.text
    editor.command("tenon.refineEdit", id=edit_id, prompt="Something else.")
    kept = editor.settled(edit_id, "Something else.")
    assert kept["status"] == "ready" and "cannot help" in kept["message"] and kept["text"] == "a = 2\nb = 3"

    editor.type("a.py", "a = 1\nb = 1", "top = 0\na = 1\nb = 7")
    assert editor.drawn(edit_id, lambda state: state["version"] == 2)["hunks"][0]["touched"]
    assert editor.command("tenon.acceptEdit", id=edit_id) == {"accepted": False}
    editor.drawn(edit_id, lambda state: "You changed line 3" in state["message"])
    editor.type("a.py", "b = 7", "b = 1")
    hunk = {"line": 2, "lineCount": 2, "removed": ["a = 1", "b = 1"], "added": ["a = 2", "b = 3"]}
    assert editor.drawn(edit_id, lambda state: state["version"] == 3)["hunks"] == [hunk | {"touched": False}]
    assert editor.command("tenon.acceptEdit", id=edit_id) == {"accepted": True}
    assert editor.text == "top = 0\na = 2\nb = 3\nc = 1\n"
    assert [sent["params"]["save"] for sent in editor.sent("tenon/applyEdit")] == [False]
    editor.drawn(edit_id, lambda state: state["status"] == "closed")

    service.script(Reply("c = 2", fault="stall"), "c = 3")
    stalled = editor.edit("c = 1", preview=True)
    wait_for(lambda: len(service.requests) == 4, "the request")
    newer = editor.edit("c = 1", preview=True)
    assert "A newer edit" in editor.settled(stalled)["message"]
    wait_for(lambda: service.requests[3].hung_up, "the hang-up")
    editor.settled(newer)
    editor.notify("textDocument/didClose", textDocument={"uri": project.uri("a.py")})
    editor.drawn(newer, lambda state: state["status"] == "closed" and "was closed" in state["message"])
    assert not editor.sent("tenon/event") and not editor.request("tenon/tasks")


def test_secrets_stay_here_and_a_bad_reply_changes_nothing(start, project, service):
    code = f'key = "{TOKEN}"\na = 1\nb = 2\nc = 3'
    editor = start(f"{code}\n\n{'# long' * 4000}\n", plugin=True)
    project.write(".env", "A=1\n")
    editor.open(".env")
    assert "secret file" in editor.command("tenon.edit", prompt="Do it.", **editor.place("A=1", ".env"))
    assert "takes 20,000" in editor.command("tenon.edit", prompt="Do it.", **editor.place(editor.text))
    assert "inside a secret" in editor.settled(editor.edit(TOKEN[:20], preview=True))["message"]
    assert not service.requests

    failures = {
        "cut off": [Reply("key = 1\n", stop="max_tokens")],
        "refused": [Reply("key = 1\n", stop="refusal")],
        "wrote no text": ["```\n```"],
        "is a placeholder": ["key = 1\n# ... rest unchanged"],
        "hidden secret": ['key = "[secret-00000000]"'],
        "over 100,000 characters": [Reply("a" * 100_001, chunk=50_000)],
        "Try again later.": [HttpError(500)] * 3,
        "Run `/setup`": [HttpError(401)],
    }
    for message, replies in failures.items():
        service.script(*replies)
        edit_id = editor.edit(code, preview=True)
        state = editor.settled(edit_id)
        assert state["status"] == "failed" and message in state["message"] and not state["hunks"]
        assert editor.command("tenon.acceptEdit", id=edit_id) == {"accepted": False}

    service.script("c = 3\nd = 4\n# ... rest of the file unchanged")
    assert "is a placeholder" in editor.settled(editor.edit("c = 3", preview=True))["message"]

    service.script("")
    edit_id = editor.edit(code, preview=True)
    assert editor.settled(edit_id)["status"] == "failed"
    assert "over 20,000" in editor.command("tenon.edit", prompt="a" * 20_001, **editor.place(code))
    assert "over 20,000" in editor.command("tenon.refineEdit", id=edit_id, prompt="a" * 20_001)
    hidden = service.last.text.partition("<selection>")[2].partition("</selection>")[0]
    service.script(hidden.replace("key =", "token ="))
    editor.command("tenon.refineEdit", id=edit_id)
    assert editor.command("tenon.acceptEdit", id=edit_id) == {"accepted": True}
    assert editor.text.startswith(f'token = "{TOKEN}"\na = 1\n')
    assert not any(TOKEN[4:20] in json.dumps(request.body) for request in service.requests)
