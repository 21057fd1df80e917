import contextlib
import json
import os
import re
import select
import shlex
import subprocess
import sys

import pytest

from support import TENON, Reply, wait_for
from support.tmux import Tmux

_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


@pytest.fixture
def replay(project):
    """Scripts the replay provider. A reply is a text, a call, or a `Reply` of both."""

    def script(*replies):
        steps = [reply.parts if isinstance(reply, Reply) else [reply] for reply in replies]
        stored = [
            {
                "text": "".join(part for part in parts if isinstance(part, str)),
                "calls": [
                    {"tool": p.name, "arguments": p.arguments} for p in parts if not isinstance(p, str)
                ],
            }
            for parts in steps
        ]
        path = project.home / "script.json"
        path.write_text(json.dumps({"version": 1, "replies": stored}))
        project.configure(provider="replay", model=str(path))

    return script


class Terminal:
    """The `tenon` command on a pseudo-terminal of its own."""

    def __init__(self, project, arguments, stdout=None):
        import fcntl
        import termios

        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        env = {name: value for name, value in project.env.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            [TENON, *arguments],
            cwd=project.root,
            env=env | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONUTF8": "1"},
            stdin=slave,
            stdout=stdout or slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.raw = b""
        self._seen = 0

    @property
    def text(self):
        with contextlib.suppress(OSError):
            while select.select([self._master], [], [], 0)[0] and (data := os.read(self._master, 65536)):
                self.raw += data
        return _ESCAPE.sub("", self.raw.decode(errors="replace"))

    def expect(self, text):
        """Waits for the text to come after the one last expected."""
        wait_for(lambda: text in self.text[self._seen :], repr(text))
        self._seen = self.text.index(text, self._seen) + len(text)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def exit_code(self):
        wait_for(lambda: self.text is not None and self.process.poll() is not None, "the exit")
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self._master)


@pytest.fixture
def terminal(project):
    pytest.importorskip("termios")
    with contextlib.ExitStack() as opened:
        yield lambda *arguments, **options: opened.enter_context(
            contextlib.closing(Terminal(project, arguments, **options))
        )


class Chat(Tmux):
    @property
    def input(self):
        """The row that has the cursor."""
        return self.screen.split("\n")[int(self.variable("cursor_y"))]

    @property
    def status(self):
        return self.screen.rstrip().rpartition("\n")[2]

    def see_input(self, text):
        self.until(lambda: self.input == text, f"the input {text!r}")

    def answer(self, text, prompt="Allow?"):
        self.see_input(prompt)
        self.enter(text)

    def finish(self, text):
        """Waits for the text, and for the end of its turn."""
        self.see(text)
        self.until(lambda: "Shift-Tab switches" in self.status, "the end of the turn")


@pytest.fixture
def chat(project):
    """Opens the chat in tmux. Its editor replaces the first text of `editing` by the second."""
    with contextlib.ExitStack() as opened:

        def start(*arguments, size=(80, 24), editing=("", ""), **variables):
            script = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); "
            script += "p.write_text(p.read_text().replace(*sys.argv[1:3]))"
            variables.setdefault("VISUAL", shlex.join([sys.executable, "-c", script, *editing]))
            command = ["sh", "-c", '"$@"; echo "Left with $?"; read _', "sh", TENON, *arguments]
            window = opened.enter_context(Chat(command, project.root, size, **variables))
            window.until(lambda: "Tenon ·" in window.variable("pane_title"), "the chat")
            return window

        yield start
