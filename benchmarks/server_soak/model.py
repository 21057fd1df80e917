"""A scripted model that answers each numbered note with one edit."""

import re

from support import Reply, Request, Service, call, edit
from support.requests import blocks_of, text_of

FILES = [f"file-{number}.txt" for number in range(6)]
MOST_NOTES = 3000


def file_of(note: int) -> str:
    return FILES[note % len(FILES)]


def notes_in(conversation: str) -> list[int]:
    return [int(number) for number in re.findall(r"Note (\d+)\.", conversation)]


def first_text(name: str) -> str:
    """Return a file's text at the start, which has an empty slot for each of its notes."""
    slots = [f"slot {note} empty\n-\n-\n" for note in range(MOST_NOTES) if file_of(note) == name]
    return "top\n-\n-\n" + "".join(slots)


class Model(Service):
    def __init__(self) -> None:
        super().__init__()
        self.window = 10**7
        self._server.handle_error = lambda *_: None  # Each kill resets the server's connections.
        self.confirmed: set[int] = set()  # the notes whose edit Tenon reported as done
        self.errors: dict[int, str] = {}  # the results of the other edits
        self.conversations: dict[str, str] = {}  # the text of each task's latest request

    def answer(self, request: Request) -> Reply:
        # Every request passes the service's checks, but none is kept.
        self._script.append(self._reply)
        self.requests.clear()
        return super().answer(request)

    def _reply(self, request: Request) -> Reply:
        blocks = [block for message in request.body["messages"] for block in blocks_of(message["content"])]
        notes_by_call = {}
        for block in blocks:
            if block["type"] == "tool_use" and block["name"] == "replace_in_file":
                notes_by_call[block["id"]] = int(re.findall(r"slot (\d+)", block["input"]["diff"])[0])
            elif block["type"] == "tool_result" and block["tool_use_id"] in notes_by_call:
                note = notes_by_call[block["tool_use_id"]]
                if block.get("is_error"):
                    self.errors[note] = text_of(block["content"])
                else:
                    self.confirmed.add(note)

        self.conversations[re.findall(r"This is (task-\d+)", request.text)[0]] = request.text
        open_notes = [note for note in notes_in(request.text) if note not in notes_by_call.values()]
        if not open_notes:
            return Reply("Done.")
        note = open_notes[0]
        calls = [edit(file_of(note), f"slot {note} empty", f"slot {note} filled")]
        if note % 20 == 0:
            calls.append(call("execute_command", command="sleep 600", background=True))
        elif note % 5 == 0:
            calls.append(call("execute_command", command="sleep 0.5"))
        return Reply(*calls, chunk=200)
