"""The sandbox on macOS. It has never run there, and is used only where the probe shows that it holds."""

from collections.abc import Iterable
from pathlib import Path

from tenon.workspace.sandbox.policy import SandboxPolicy

_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))"""


def arguments(program: str, policy: SandboxPolicy) -> list[str]:
    """Return the arguments for sandbox-exec. The last rule of its profile that fits counts.

    Paths go in as parameters, so that no name can change the profile.
    """
    paths: list[Path] = []

    def rules(verdict: str, places: Iterable[Path]) -> list[str]:
        start = len(paths)
        paths.extend(places)
        return [f'({verdict} (subpath (param "P{number}")))' for number in range(start, len(paths))]

    profile = [_BASE]
    if policy.network:
        profile.append(_NETWORK)
    profile += [
        *rules("allow file-write*", [policy.scratch, *policy.writable]),
        *rules("deny file-write*", policy.read_only),
        *rules("deny file-read* file-write*", policy.hidden),
        *rules("allow file-read*", [policy.scratch, *policy.readable]),
        *rules("allow file-write*", [policy.scratch]),
    ]
    return [
        program,
        "-p",
        "\n".join(profile),
        *(f"-DP{number}={path}" for number, path in enumerate(paths)),
        "--",
    ]
