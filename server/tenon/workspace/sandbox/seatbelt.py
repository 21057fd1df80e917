"""The sandbox on macOS. It has never run there, and is used only where the probe shows that it holds."""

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

    def rule(verdict: str, path: Path, reach: str = "subpath") -> str:
        paths.append(path)
        return f'({verdict} ({reach} (param "P{len(paths) - 1}")))'

    verdicts = [(path, "allow file-read* file-write*") for path in (policy.scratch, *policy.writable)]
    verdicts += [(path, "deny file-write*") for path in policy.read_only]
    verdicts += [(path, "deny file-read* file-write*") for path in policy.hidden]
    verdicts += [(path, "allow file-read*") for path in policy.readable]
    profile = [_BASE]
    if policy.network:
        profile.append(_NETWORK)
    if policy.worktree:
        verdicts.insert(0, (policy.worktree.top, "allow file-read*"))
    # The deeper rule wins, as with mounts. A worktree lies in Tenon's data folder, which is hidden.
    for path, verdict in sorted(verdicts, key=lambda entry: len(entry[0].parts)):
        profile.append(rule(verdict, path))
    if policy.worktree:
        # Programs look at each folder on the way to their own.
        profile += [rule("allow file-read-metadata", path, "literal") for path in policy.worktree.top.parents]
    return [
        program,
        "-p",
        "\n".join(profile),
        *(f"-DP{number}={path}" for number, path in enumerate(paths)),
        "--",
    ]
