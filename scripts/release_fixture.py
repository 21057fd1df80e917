"""Has a released Tenon write its settings, keys, trust, logs and checkpoints, and packs them for the tests.

    .venv/bin/python scripts/release_fixture.py COMMIT

This makes tests/fixtures/releases/COMMIT.tar.gz. It needs `tmux`, and the model is scripted.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import Service, call, done, edit  # noqa: E402
from support.isolation import isolate  # noqa: E402
from support.tmux import Tmux  # noqa: E402

TENON = [sys.executable, "-c", "from tenon_cli.main import main; main()"]
HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "exit 0"}]}]}}
FILES = {
    ".tenon/config.toml": b'max_steps = 40\ndeny_commands = ["git push"]\n',
    ".mcp.json": json.dumps({"mcpServers": {"off": {"command": "unused", "disabled": True}}}).encode(),
    "笔记 a.txt": b"\xef\xbb\xbfone\r\nkept\r\n",
    "old.bin": bytes(range(256)),
}


def tenon(project: Path, *arguments: str, answers: str = "") -> None:
    subprocess.run([*TENON, *arguments], cwd=project, input=answers, text=True, check=True)


def use_release(project: Path, service: Service, *, has_hooks: bool) -> None:
    files = dict(FILES)
    if has_hooks:
        files[".claude/settings.json"] = json.dumps(HOOKS).encode()
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content)

    service.script("Ready.")
    tenon(project, "setup", answers=f"anthropic\nclaude-sonnet-5-6\n{service.url}\n{service.key}\n")
    tenon(project, "trust", *(["--yes"] if has_hooks else []))

    service.script(call("read_file", path="笔记 a.txt"), edit("笔记 a.txt", "one", "two"), done("Edited."))
    with Tmux(
        ["sh", "-c", '"$@"; echo ENDED; cat', "sh", *TENON, "run", "把 one 改成 two"], project
    ) as terminal:
        terminal.see("always in this folder")
        terminal.enter("f")
        terminal.see("ENDED")
    service.script(call("execute_command", command="rm old.bin; echo made > made.txt"), done("Replaced."))
    tenon(project, "run", "--yes", "--resume", "last", "Replace the binary.")
    tenon(project, "undo")


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(commit: str) -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        closing(Service()) as service,
        pytest.MonkeyPatch.context() as patch,
    ):
        folder = Path(name).resolve()
        source = folder / "source"
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", commit, "server", "clients"], cwd=ROOT)
        subprocess.run(["tar", "-x"], cwd=source, input=archive, check=True)
        isolate(patch, folder / "home", service.url)
        patch.setenv("PYTHONPATH", os.pathsep.join([str(source / "server"), str(source / "clients")]))
        use_release(folder / "project", service, has_hooks=(source / "server/tenon/policy/hooks").exists())
        with tarfile.open(ROOT / f"tests/fixtures/releases/{commit}.tar.gz", "w:gz") as fixture:
            for part in ("home", "project"):
                fixture.add(folder / part, part, filter=without_owner)


if __name__ == "__main__":
    main(sys.argv[1])
