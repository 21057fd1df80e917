"""An editor with no plugin, in which one file is open and is typed in."""

import threading
from typing import Any

from lsprotocol import converters, types

from support import Project
from support.raw_editor import RawEditor
from support.text_editor import apply_edits

_CONVERTER = converters.get_converter()


class SoakEditor(RawEditor):
    def __init__(self, project: Project, name: str) -> None:
        self._name = name
        self._buffer_lock = threading.Lock()
        self._has_saved = False
        super().__init__(project, workspace={"applyEdit": True, "workspaceEdit": {"documentChanges": True}})
        with self._buffer_lock:
            self.open(name)
            self._loaded = self.texts[name]
        # Until the server knows of the buffer, a task may rightly write the file, which an editor reloads.
        self.answer_to(self.ask("tenon/tasks"))
        with self._buffer_lock:
            on_disk = project.read(name)
            if on_disk != self._loaded and self.texts[name] == self._loaded:
                self.type(name, self._loaded, on_disk)
                self._loaded = on_disk

    def type_line(self, line: str) -> None:
        with self._buffer_lock:
            self.type(self._name, "top\n", f"{line}\ntop\n")

    def save_and_die(self) -> bool:
        """Return whether the file was still as this editor had loaded it."""
        with self._buffer_lock:
            was_untouched = self.project.read(self._name) == self._loaded
            self.project.write(f"{self._name}.draft", self.texts[self._name]).replace(
                self.project.root / self._name
            )
            self._has_saved = True
            self.close()
        return was_untouched

    def serve(self, message: dict[str, Any]) -> None:
        if message.get("method") != "workspace/applyEdit":
            super().serve(message)
            return
        (change,) = message["params"]["edit"]["documentChanges"]
        with self._buffer_lock:
            fits = not self._has_saved and change["textDocument"]["version"] == self.versions[self._name]
            if fits:
                edits = _CONVERTER.structure(change["edits"], list[types.TextEdit])
                self.report_changes(self._name, *apply_edits(self.texts[self._name], edits))
            self.send(id=message["id"], result={"applied": fits})
