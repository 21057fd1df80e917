"""The text being written: its history, its folded pastes, and what has been set aside."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from tenon_cli.chat.input.pastes import Pastes


@dataclass(frozen=True)
class InputText:
    text: str
    folded: str  # as it stood in the input


class InputLine:
    def __init__(self, history: Path, completer: Completer) -> None:
        self.buffer = Buffer(history=FileHistory(history), completer=completer, complete_while_typing=True)
        self.pastes = Pastes()
        self.stashed = ""
        self.touched = time.monotonic()

    @property
    def written(self) -> InputText:
        # Bytes that the terminal's encoding does not know could be neither stored nor sent.
        folded = self.buffer.text.encode(errors="replace").decode()
        return InputText(self.pastes.unfold(folded), folded)

    def touch(self) -> None:
        self.touched = time.monotonic()

    def paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
        self.buffer.insert_text(self.pastes.fold(text))

    def take(self, *, remember: bool) -> InputText:
        written = self.written
        history = self.buffer.history
        if remember and written.text.strip() and history.get_strings()[-1:] != [written.text]:
            with contextlib.suppress(OSError):  # A full disk is reported when the message is logged.
                history.append_string(written.text)
        self.buffer.reset()
        return written

    def replace(self, text: str) -> None:
        self.buffer.document = Document(text)

    def prepend(self, text: str) -> None:
        """Put text back into the input, ahead of what has been typed since."""
        if text:
            self.replace("\n".join(filter(None, [text, self.buffer.text])))

    def stash(self) -> None:
        self.stashed = "\n".join(filter(None, [self.stashed, self.take(remember=False).folded]))

    def restore_stash(self) -> None:
        self.prepend(self.stashed)
        self.stashed = ""
