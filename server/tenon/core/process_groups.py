"""Ends the processes of commands, hooks and MCP servers when Tenon ends, even if Tenon is killed."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

# `NEW_GROUP` holds the options that start a process for `ProcessGroups.add`.
if sys.platform == "win32":
    from tenon.core.windows_processes import CREATE_SUSPENDED, Job

    # The process must be in its job before it starts others.
    NEW_GROUP: dict[str, Any] = {"creationflags": CREATE_SUSPENDED}
    _jobs: dict[int, Job] = {}
else:
    NEW_GROUP: dict[str, Any] = {"start_new_session": True}

# Each line lists the live groups. The input closes when Tenon dies, however it dies.
_WATCHDOG = """
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit
for signal in TERM KILL; do
  for group in $groups; do kill -s $signal -- "-$group"; done
  : > "$1"
  command -p sleep $2
done
"""
_GRACE = 0.5  # seconds between asking a group to end and forcing it

_all_groups: set[int] = set()  # of every `ProcessGroups` in this process

_owner: ContextVar[object] = ContextVar("process owner", default=None)


def is_watched_group(group: int) -> bool:
    """Tell whether this process started the group, for a command, a hook or an MCP server."""
    return group in _all_groups


def members_of(group: int) -> list[int]:
    """Return the ids of the group's living processes. This blocks."""
    if sys.platform != "linux":
        listing = subprocess.run(["/usr/bin/pgrep", "-g", str(group)], capture_output=True)
        return sorted(map(int, listing.stdout.split()))
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):  # A container often has no pgrep.
        with contextlib.suppress(OSError, ValueError):  # The process has just ended.
            # The fields follow the program's name, which may hold anything.
            state, _parent, its_group, *_ = path.read_bytes().rpartition(b")")[2].split()
            if int(its_group) == group and state != b"Z":
                members.append(int(path.parent.name))
    return sorted(members)


@contextlib.contextmanager
def processes_owned_by(owner: object) -> Iterator[None]:
    """Give an owner to the processes of all work that begins here, such as a turn."""
    token = _owner.set(owner)
    try:
        yield
    finally:
        _owner.reset(token)


class ProcessGroups:
    def __init__(self, exit_marker: Path = Path(os.devnull)) -> None:
        """`exit_marker` is created if Tenon dies during a command. Its time says when the command ended."""
        self.exit_marker = exit_marker
        self._groups: dict[int, object] = {}  # each with its owner
        self._watchdog: subprocess.Popen[bytes] | None = None

    def add(self, group: int) -> None:
        """Watch a process that was started with `NEW_GROUP`, and all that it starts."""
        if sys.platform == "win32":
            _jobs[group] = Job(group)
        self._groups[group] = _owner.get()
        _all_groups.add(group)
        self._update_watchdog()

    def release_when_empty(self, group: int) -> None:
        """Watch the group of an exited shell until it is empty. Then its id may be given out again."""
        # Tenon may yet die before it has recorded the command's effects.
        with contextlib.suppress(OSError):
            self.exit_marker.touch()
        if group in self._groups and _has_processes(group):
            asyncio.get_running_loop().call_later(0.5, self.release_when_empty, group)
        else:
            self.release(group)

    def release(self, group: int) -> bool:
        """Stop watching the group, and return whether it was being watched.

        What is left of it runs on, except on Windows, where a job ends with its handle.
        """
        if group not in self._groups:
            return False
        del self._groups[group]
        _all_groups.discard(group)
        if sys.platform == "win32":
            _jobs.pop(group).close()
        self._update_watchdog()
        return True

    async def end(self, group: int) -> None:
        if group not in self._groups:
            return
        if sys.platform == "win32":
            _jobs[group].terminate()
            return
        try:
            _signal(group, signal.SIGTERM)
            for _ in range(int(_GRACE / 0.02)):
                if not _has_processes(group):
                    return
                await asyncio.sleep(0.02)
        finally:
            _signal(group, signal.SIGKILL)

    async def end_all_of(self, owner: object) -> None:
        owned = [group for group, its_owner in self._groups.items() if its_owner is owner]
        await asyncio.gather(*map(self.end, owned))

    async def close(self) -> None:
        await asyncio.gather(*map(self.end, list(self._groups)))
        for group in list(self._groups):
            self.release(group)
        watchdog = self._watchdog
        if watchdog:
            self._watchdog = None
            await asyncio.to_thread(watchdog.communicate)

    def _update_watchdog(self) -> None:
        if sys.platform == "win32":
            return
        if self._groups and (self._watchdog is None or self._watchdog.poll() is not None):
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "tenon-watchdog", self.exit_marker, str(_GRACE)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        if self._watchdog and self._watchdog.stdin:
            with contextlib.suppress(BrokenPipeError):
                line = " ".join(map(str, self._groups)) + "\n"
                self._watchdog.stdin.write(line.encode())


def _has_processes(group: int) -> bool:
    if sys.platform == "win32":
        return _jobs[group].has_processes
    return _signal(group, 0)


def _signal(group: int, number: int) -> bool:
    """Send the signal, and return whether the group was there to receive it."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
