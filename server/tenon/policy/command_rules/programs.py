"""What is known about the programs that run other programs."""

import re

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "su", "pwsh", "powershell", "cmd"}
EVALUATORS = {"eval", "trap", "watch", "iex", "invoke-expression"}
# Each wrapper with its options whose value is the next word.
WRAPPERS = {
    name: set(options.split())
    for name, options in {
        "builtin": "",
        "busybox": "",
        "caffeinate": "-t -w",
        "chroot": "",
        "command": "",
        "doas": "-u -C",
        "env": "-u -C -P -a --unset --chdir",
        "exec": "-a",
        "flock": "-w -E --timeout",
        "ionice": "-c -n",
        "nice": "-n --adjustment",
        "nohup": "",
        "npx": "-p --package",
        "parallel": "-j -n --jobs",
        "setsid": "",
        "start-process": "",
        "stdbuf": "-i -o -e",
        "strace": "-e -o -s -p",
        "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
        "taskset": "",
        "time": "-f -o --format --output",
        "timeout": "-k -s --kill-after --signal",
        "uvx": "--from --with --python -p",
        "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
    }.items()
}
WRAPPERS_WITH_AN_OPERAND = {"timeout", "chroot", "flock", "taskset"}
RUNNERS = {(name, "run") for name in ("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "pixi")}
RUNNERS |= {(name, "exec") for name in ("bundle", "npm", "pnpm", "yarn")} | {("pnpm", "dlx"), ("yarn", "dlx")}
RUNNER_OPTIONS = {"--with", "--python", "-p", "--project", "--directory", "--extra", "--group", "--package"}
RUNNER_OPTIONS |= {"-n", "--env-file"}


def program_name(word: str) -> str:
    """Return the name without its folder, suffix and case, since macOS and Windows run `RM` as `rm`."""
    file_name = word.replace("\\", "/").rpartition("/")[2]
    return re.sub(r"\.(exe|cmd|bat|com)$", "", file_name.lower())
