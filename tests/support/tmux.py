"""A program in a real terminal, on a tmux server of its own."""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from support.programs import require
from support.waiting import wait_for


class Tmux:
    def __init__(self, command, cwd, size=(120, 70), **variables):
        self._tmux = require("tmux")
        # Not under pytest's folder: a socket's path must be short.
        self._folder = tempfile.TemporaryDirectory()
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        self._env = os.environ | {"PATH": path, "LC_ALL": "C.UTF-8", **variables}
        columns, rows = map(str, size)
        self._run("new-session", "-d", "-x", columns, "-y", rows, "-c", str(cwd), *map(str, command))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run("kill-server")
        self._folder.cleanup()

    @property
    def screen(self):
        return self._run("capture-pane", "-p")

    @property
    def scrollback(self):
        """With the screen at its end."""
        return self._run("capture-pane", "-p", "-J", "-S", "-")

    def variable(self, name):
        return self._run("display-message", "-p", f"#{{{name}}}").strip()

    def paste(self, text):
        self._run("set-buffer", "--", text)
        self._run("paste-buffer", "-p")

    def press(self, *keys):
        self._run("send-keys", *keys)

    def type(self, text):
        self._run("send-keys", "-l", "--", text)

    def enter(self, text):
        self.type(text)
        self.press("Enter")

    def until(self, condition, what):
        try:
            return wait_for(condition, what)
        except AssertionError as error:
            raise AssertionError(f"{error}. The screen:\n{self.screen}") from None

    def see(self, text):
        self.until(lambda: text in self.screen, repr(text))

    def _run(self, *arguments):
        command = [self._tmux, "-u", "-f", os.devnull, "-S", Path(self._folder.name, "socket"), *arguments]
        return subprocess.run(
            command, env=self._env, check=True, capture_output=True, encoding="utf-8"
        ).stdout
