"""The sandbox on macOS, which is used only where the probe shows that it holds.

Seatbelt has no mounts and no namespaces. Its /tmp and its loopback would be the machine's own, with the
user's files and services, so a command gets neither.
"""

import os
from pathlib import Path

from tenon.workspace.sandbox.policy import SandboxPolicy

# The sysctls are listed because one that has no name gives away other processes' variables.
# `deny default` does not cover process-info, which does the same. Java reads kern.grade_cputype by a write.
# The extension marks the terminals that the command has opened itself.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read file-read*)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "vm.")
  (sysctl-name-prefix "sysctl.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.sysv.")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel")
  (sysctl-name "kern.usrstack64" "kern.version"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.cfprefsd.daemon" "com.apple.cfprefsd.agent")
  (local-name "com.apple.cfprefsd.agent"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))
(deny file-read* (regex #"^/dev/ttys[0-9]+$"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))"""
# Without a template, the system's mktemp ignores TMPDIR and picks a folder that other programs share.
_MKTEMP = """#!/bin/sh
flags= prefix=tmp
while getopts :dqut: option; do
    case $option in
        [dqu]) flags="$flags -$option" ;;
        t) prefix=$OPTARG ;;
        *) exec /usr/bin/mktemp "$@" ;;
    esac
done
[ "$OPTIND" -le "$#" ] && exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "$TMPDIR/$prefix.XXXXXXXXXX"
"""


def arguments(program: str, policy: SandboxPolicy) -> list[str]:
    """Return the arguments for sandbox-exec. The last rule of its profile that fits counts.

    Paths go in as parameters, so that no name can change the profile.
    """
    paths: list[Path] = []

    def place(path: Path, reach: str = "subpath") -> str:
        paths.append(path)
        return f'({reach} (param "P{len(paths) - 1}"))'

    writable = [policy.scratch, *policy.writable]
    readable = [*policy.readable, _programs(policy.scratch)]
    verdicts = [(path, "allow file-read* file-write*") for path in writable]
    verdicts += [(path, "deny file-write*") for path in policy.read_only]
    verdicts += [(path, "deny file-read* file-write*") for path in policy.hidden]
    verdicts += [(path, "allow file-read*") for path in readable]
    if policy.worktree:
        verdicts.insert(0, (policy.worktree.top, "allow file-read*"))
        readable.append(policy.worktree.top)
    profile = [_BASE]
    if policy.network:
        profile.append(_NETWORK)
    # The deeper rule wins, as with mounts. A worktree lies in Tenon's data folder, which is hidden.
    for path, verdict in sorted(verdicts, key=lambda entry: len(entry[0].parts)):
        profile.append(f"({verdict} {place(path)})")
    # To resolve a path, programs look at each folder on the way to it.
    for folder in _folders_above([*writable, *readable], inside=list(policy.hidden)):
        profile.append(f"(allow file-read-metadata {place(folder, 'literal')})")
    # A rule names a path, so renaming a folder would take its files out from under their rules.
    for folder in _folders_above([*policy.read_only, *policy.hidden], inside=writable):
        profile.append(f"(deny file-write-unlink {place(folder, 'literal')})")
    own_sockets = f"unix-socket {place(policy.scratch)}"
    profile.append(f"(allow network-bind network-inbound (local {own_sockets}))")
    profile.append(f"(allow network-outbound (remote {own_sockets}))")
    return [
        program,
        "-p",
        "\n".join(profile),
        *(f"-DP{number}={path}" for number, path in enumerate(paths)),
        "--",
    ]


def redirect_temporary_files(scratch: Path) -> dict[str, str]:
    """Return the variables that send the programs which ignore TMPDIR there too. This writes to the disk."""
    programs = _programs(scratch)
    mktemp = programs / "mktemp"
    if not mktemp.exists():
        programs.mkdir(exist_ok=True)
        mktemp.write_text(_MKTEMP)
        mktemp.chmod(0o700)
    return {
        "PATH": os.pathsep.join([str(programs), *os.get_exec_path()]),
        "TMPPREFIX": str(scratch / "zsh"),
        "xcrun_db": str(scratch / "xcrun_db"),  # Apple's git, make and compilers keep a cache there.
    }


def _programs(scratch: Path) -> Path:
    return scratch.with_name("bin")


def _folders_above(paths: list[Path], *, inside: list[Path]) -> list[Path]:
    """Return the folders that hold one of the paths, and are or lie in one of `inside`."""
    tops = set(inside)
    folders = {folder for path in paths for folder in path.parents}
    return sorted(folder for folder in folders if not tops.isdisjoint([folder, *folder.parents]))
