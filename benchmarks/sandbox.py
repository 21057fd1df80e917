"""What the sandbox adds to a command, in a small project and in one of 50,000 files."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from tenon.config.settings import Settings
from tenon.core.editor import Editor
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.shell.processes import start_command
from tenon.workspace.workspace import Workspace

RUNS = 21


async def milliseconds(work: Callable[[], Awaitable[object]]) -> tuple[float, float]:
    """The first time, and the median."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        await work()
        times.append((time.perf_counter() - start) * 1000)
    return times[0], statistics.median(times)


async def measure(root: Path, files: int) -> None:
    for number in range(files):
        path = root / f"package_{number // 1000}/module_{number // 50}/file_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n")
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm a"):
        subprocess.run(["git", *words.split()], cwd=root, check=True)
    await asyncio.sleep(2.5)  # A folder that has only just changed is read at every command.
    workspace, bounds = Workspace(root, Editor()), Bounds(root)
    backend = await workspace.sandbox.backend(bounds)
    if backend.problem:
        raise SystemExit(backend.problem)

    async def run(line: str, *, enclosed: bool = False) -> None:
        box = None
        if enclosed:
            box = await workspace.sandbox.wrap(
                backend, Settings(), bounds, CommandLineFiles(), writes=True, writes_unsaved=False
            )
        process = await start_command(
            line, root, workspace.groups, hidden=(), wrapper=box.arguments if box else ()
        )
        if not await process.wait(60) or process.exit_code:
            raise SystemExit(process.output.take().decode())
        if box:
            box.protected_files.check(line, (), was_brief=True)

    _, plain = await milliseconds(lambda: run("true"))
    first, enclosed = await milliseconds(lambda: run("true", enclosed=True))
    _, status = await milliseconds(lambda: run("git status --short"))
    print(f"| {files:,} | {enclosed - plain:.0f} | {first - plain:.0f} | {status - plain:.0f} |")
    await workspace.groups.close()


async def main() -> None:
    print("| Files | Added, ms | Added the first time, ms | `git status`, ms |\n|--:|--:|--:|--:|")
    for files in (100, 50_000):
        with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as home:
            os.environ["TENON_HOME"] = home
            await measure(Path(root).resolve(), files)


if __name__ == "__main__":
    asyncio.run(main())
