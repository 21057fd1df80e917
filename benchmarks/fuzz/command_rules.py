"""Command rules, against bash: an allowed line does only what is allowed, and a denied program is seen.

bash runs under bubblewrap in an empty folder. Its PATH has only stubs that note their name. Lines name only
those stubs, harmless builtins and relative paths: keep it so, and let no piece hold a slash.
A line can still loop and fork until it is killed, so run this where processes and memory are capped.
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from random import Random

from growth import assert_linear, soup

from tenon.policy.command_rules import denied_by, is_allowed, rules_to_allow

BASH = shutil.which("bash")
BWRAP = shutil.which("bwrap")
if not BWRAP:
    raise SystemExit("This fuzzer runs generated commands, and needs a sandbox. Install bubblewrap.")
SANDBOX = [BWRAP, "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
SANDBOX += ["--bind", str(Path.cwd()), str(Path.cwd())]
WORK, STUBS, RAN = (Path.cwd() / name for name in ("work", "stubs", "ran"))
ALLOWED, FILTERS = ["good", "echo", "printf", "test"], {"head", "grep"}
STUBS.mkdir()
for stub in ("good", "bad", "other", *FILTERS):
    (STUBS / stub).write_text(f"#!/bin/sh\necho {stub} >> {shlex.quote(str(RAN))}\n")
    (STUBS / stub).chmod(0o755)

# S stands for a script, Q for a quoted one, W for a word and C for a simple command.
SCRIPTS = [
    *["C"] * 14,
    "S; S",
    "S && S",
    "S || S",
    "S | S",
    "S\nS",
    "S & S",
    "S |& S",
    "C | head -1",
    "C | grep W",
]
NESTED = """\
(S) ¦ { S; } ¦ ! C ¦ time C ¦ if S; then S; else S; fi ¦ for v in W; do S; done ¦ case W in a) S;; *) S;; esac
case W in (*) S;& b|c) S;; esac ¦ f() { S; }; f ¦ function f { S; }; f ¦ eval Q ¦ trap Q 0 ¦ command C
builtin eval Q ¦ v=W C ¦ v=(W W) ¦ v[0]=W C ¦ [[ W == W ]] && S ¦ ((1 << 2)); S ¦ C # W⏎S ¦ C <<e⏎W⏎e⏎S
C <<'e'⏎W⏎e⏎S ¦ C <<-e⏎\tW⏎\te⏎S ¦ C > out ¦ 2>&1 C ¦ >out C ¦ {v}>out C ¦ C 2>&1 ¦ cd sub && S
printf -v W W ¦ test -v W ¦ for ((v=0; v<1; v++)) do S; done ¦ coproc n { S; } ¦ $v C ¦ time { S; }
C <<<W ¦ coproc C ¦ exec C"""
PLAIN_WORDS = [
    "a",
    "-n",
    "'a b'",
    '"a;b"',
    "\\;",
    "$v",
    '"$v"',
    "${v}",
    "*",
    "a#b",
    "WW",
    "''",
    "\\'",
    '"\'"',
    "Q",
]
WORDS = """\
$(S) ¦ "$(S)" ¦ `C` ¦ "`C`" ¦ <(S) ¦ >(S) ¦ ${v:-W} ¦ "${v:-W}" ¦ $((1+$(S)0)) ¦ $'a\\'b' ¦ {a,b} ¦ $[1<<2]
${v#W} ¦ ${#v} ¦ $# ¦ $$ ¦ ${v:-(} ¦ 'v[$(other)]' ¦ $"a" ¦ "a$" """
PROGRAMS = [*["good"] * 6, "echo", "bad", "bad", "other", "'bad'", 'b"a"d', "\\bad", "$'b\\x61d'", "ba\\\nd"]
NOISE = [*" \n\t\r;|&'\"\\#`$(){}[]<>=*!", "\\\n", "\xa0", "\f", "$(", "${", "<<", " bad ", ";bad;", " good "]
# Never given to bash.
WRAPPERS = [
    "sudo ",
    "env -S ",
    "sh -c ",
    "find -exec ",
    "xargs ",
    "-",
    "-c",
    "c",
    "alias a=",
    "{a,",
    "echo ",
    "\0",
]
WRAPPERS += [
    "python -m ",
    "pip ",
    "-m ",
    "uv run ",
    "cd a",
    "\ud800",
    "$'\\u",
    "a\\b",
    "1",
    "case ",
    "watch ",
    "| sh",
]


def rules(text: str) -> list[str]:
    return [rule.strip(" ").replace("⏎", "\n") for rule in re.split(" ¦ |\n", text)]


def check(random: Random) -> str:
    WORK.mkdir(exist_ok=True)
    if random.random() < 0.02:
        start, first, middle, second = parts = [
            soup(random, NOISE + WRAPPERS * 2, most) for most in (2, 3, 2, 2)
        ]
        return assert_linear(lambda n: judge(start + first * n + middle + second * n), parts, repeats=1500)
    judge(soup(random, NOISE + WRAPPERS, 12))

    line = expand(random, "S", depth=random.randint(1, 4), wild=random.choice([0, 0.1, 0.5]))
    if random.random() < 0.4:  # Few lines of the grammar are this close to being allowed.
        line = "good a" + soup(random, [*NOISE, " good", " a", ">out", " 2>&1", " && good", " | head"], 4)
    for _ in range(random.choice([0, 0, 1, 2])):
        at = random.randint(0, len(line))
        line = line[:at] + random.choice(["", *NOISE]) + line[at + (random.random() < 0.3) :]
    allowed, denied = judge(line)
    if denied and not allowed:
        return "denied"
    ran, written = run_in_bash(line)
    assert not allowed or (ran <= {"good", *FILTERS} and not written), (line, ran, written)
    assert "bad" not in ran or denied or is_computed(line), line
    return "allowed, run" if allowed else "neither, run"


def judge(line: str) -> tuple[bool, bool]:
    try:
        added = rules_to_allow(line, ALLOWED, WORK)
        assert not added or is_allowed(line, [*ALLOWED, *added], WORK)
        return is_allowed(line, ALLOWED, WORK), denied_by(line, ["bad", "other -n a"]) is not None
    except Exception as error:
        error.add_note(f"{line!r:.200}")
        raise


def is_computed(line: str) -> bool:
    """Whether `bad` may be the result of an expansion, which no rule can foresee."""
    return bool(re.search(r"(\$\(|`)[^)]*echo[^)]*bad|\$\{v:?[-=][^}(]*bad", line))


def expand(random: Random, form: str, depth: int, wild: float) -> str:
    def part(symbol: re.Match[str]) -> str:
        nests = depth > 0 and random.random() < wild
        match symbol[0]:
            case "S":
                form = random.choice(rules(NESTED) if nests else SCRIPTS) if depth > 0 else "C"
            case "C":
                form = random.choice(PROGRAMS) + " W" * random.randint(0, 2)
            case "W":
                form = random.choice(rules(WORDS) if nests else PLAIN_WORDS) if depth > -2 else "a"
            case _:
                return shlex.quote(expand(random, "S", depth - 1, wild))
        return expand(random, form, depth - (symbol[0] != "C"), wild)

    return re.sub("[SCWQ]", part, form)


def run_in_bash(line: str) -> tuple[set[str], list[Path]]:
    """The stubs that ran, and the files that were written."""
    assert "/" not in line and ".." not in line
    RAN.write_text("")
    (WORK / "sub").mkdir(exist_ok=True)
    with subprocess.Popen(
        [*SANDBOX, BASH, "--norc", "-c", "--", line],
        cwd=WORK,
        env={"PATH": str(STUBS), "HOME": str(WORK), "FUNCNEST": "2"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as bash:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                bash.communicate(timeout=2)
        finally:  # An endless loop in the background may have let go of the pipe.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(bash.pid, signal.SIGKILL)
    written = [path for path in WORK.rglob("*") if path.is_file()]
    for path in written:
        path.unlink()
    return set(RAN.read_text().split()), written
