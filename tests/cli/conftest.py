import contextlib
import json
import os
import re
import select
import subprocess

import pytest

from support import TENON, Reply, wait_for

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
