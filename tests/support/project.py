"""A user's folder."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from support.isolation import stop_server_of

TENON = str(Path(sysconfig.get_path("scripts"), "tenon"))


class Project:
    def __init__(self, root, home):
        root.mkdir()
        self.root = root.resolve()
        self.home = home
        self._settings = {}
        self.git("init", "-q")

    def reset(self):
        """Delete the project's files and history, and all that Tenon has stored.

        The two folders stay, since an editor may be watching them.
        """
        stop_server_of(self.home)
        for path in [*self.root.glob("*"), *self.home.glob("*")]:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        self._settings = {}
        self.git("init", "-q")

    @property
    def env(self):
        """For child processes. The fixtures have already pointed it at this test's home and service."""
        return dict(os.environ)

    def write(self, name, content):
        """Text is written as UTF-8, with its line ends as given."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def exists(self, name):
        return (self.root / name).exists()

    def uri(self, name=""):
        return (self.root / name).as_uri()

    def configure(self, **settings):
        """Adds to the user's config.toml."""
        self._settings |= settings
        self.home.mkdir(exist_ok=True)
        lines = [f"{key} = {_toml(value)}\n" for key, value in self._settings.items()]
        (self.home / "config.toml").write_text("".join(lines), encoding="utf-8")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def tenon(self, *arguments, input="", env=None):
        """Runs the installed command here, without a terminal. None in `env` unsets a variable."""
        merged = {name: value for name, value in (self.env | (env or {})).items() if value is not None}
        return subprocess.run(
            [TENON, *arguments],
            cwd=self.root,
            env=merged,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
