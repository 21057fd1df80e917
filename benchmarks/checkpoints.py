"""What a command's checkpoint costs in a large repository, counted in runs of `git status`."""

import argparse
import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tenon.core.editor import Editor
from tenon.workspace.workspace import Workspace


def git(root, *arguments):
    began = time.perf_counter()
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True)
    return time.perf_counter() - began


async def command(root, changed):
    """Both halves of the checkpoint, in a Tenon that has just started."""
    watcher = Workspace(root, Editor()).watcher
    began = time.perf_counter()
    watch = await watcher.begin()
    for path in changed:
        path.write_text(f"{began}\n")
    effects = await watcher.finish(watch)
    assert len(effects.changes) == len(changed)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TENON_HOME"] = f"{scratch}/home"
        root = Path(scratch, "project").resolve()
        paths = [root / f"{n // 2500}/{n // 25}/{n}.txt" for n in range(parser.parse_args().files)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{path.name}\n" * 20)
        git(root, "init")
        git(root, "-c", "core.bigFileThreshold=1", "add", ".")
        git(root, "commit", "-qm", "Start")
        print(f"The first command: {asyncio.run(command(root, [])):.2f} s")
        for changed in ([], paths[:3]):
            runs = [(git(root, "status"), asyncio.run(command(root, changed))) for _ in range(7)]
            status, cost = map(statistics.median, zip(*runs, strict=True))
            print(f"{len(changed)} files changed: {cost:.2f} s, or {cost / status:.1f} × {status:.2f} s")


if __name__ == "__main__":
    main()
