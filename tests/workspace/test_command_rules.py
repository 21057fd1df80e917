import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.programs import require
from tenon.policy.command_rules import denied_by, is_allowed, rules_to_allow

ALLOWED = ["echo", "pytest", "git status", "CI=1 npm test", "printf"]
DENIED = ["rm", "git push", "chmod -R", "Remove-Item"]


def cases(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().replace(" ¦ ", "\n").splitlines()]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("CDPATH", raising=False)
    root = tmp_path / "project"
    (root / "src/deep").mkdir(parents=True)
    (root / "out").symlink_to(tmp_path)
    (root / "src/top").symlink_to(root)
    return root


@pytest.mark.parametrize(
    "line",
    cases(r"""
    pytest -k 'a or b' tests/*.py ¦ "git" sta'tus' -s ¦ echo a⏎pytest; ¦ echo 'a⏎b; $(c)' 中文 a\ b a#b
    CI=1 npm test ¦ echo "$HOME" $? ¦ pytest 2>&1 | tail -n 20 ¦ pytest >/dev/null 2>&1 || echo no
    pytest | grep -iA 3 'x$' | wc -l ¦ pytest | grep -e a -e b | head -5 ¦ pytest | grep -E "a|b$"
    cd src && cd deep && pytest && cd ../.. ¦ cd src; pytest; cd .. ¦ pytest &&⏎ echo ok
    """),
)
def test_allowed(line, root):
    assert is_allowed(line, ALLOWED, root)


@pytest.mark.parametrize(
    "line",
    [
        *cases(r"""
    pytest2 ¦ git ¦ ./pytest ¦ echo a; b ¦ echo a & ¦ echo $(b) ¦ echo "`b`" ¦ echo ${a:-`b`} ¦ echo ${a@P}
    echo $[a] ¦ echo <(b) ¦ echo a >b ¦ echo a >&b ¦ echo a >/dev/nullx ¦ echo <<E⏎`b`⏎E ¦ X=a pytest
    echo 'a ¦ echo a⏎\b ¦ ec\⏎ho ¦ echo a#;b ¦ echo ''#;b ¦ printf -v 'a[$(b)]' c ¦ 'CI=1' npm test
    cd src ¦ grep a ¦ pytest; head ¦ pytest | head a ¦ pytest | grep a b ¦ pytest | grep -r a
    pytest | grep * ¦ echo {PATH}>/dev/null
    pytest | grep -ie a b ¦ pytest | grep -f a ¦ pytest | wc --files0-from=- ¦ pytest | grep a -- b
    cd .. && pytest ¦ cd out && pytest ¦ cd && pytest ¦ cd - && pytest ¦ cd ~ && pytest
    cd src/top/.. && pytest ¦ cd none; cd ..; pytest ¦ pytest && cd src; cd .. ¦ cd src | echo; cd ..
    pytest || cd src && cd .. ¦ cd src && cd top && cd out && pytest
    """),
        "",
        "echo a\rb",
        "echo\xa0a",
        "echo \x1b",
        "echo \u202e",
        "echo " + chr(0xD800),
    ],
)
def test_not_allowed(line, root):
    assert not is_allowed(line, ALLOWED, root)


@pytest.mark.parametrize(
    "line",
    cases(r"""
    a && rm x ¦ echo "$(rm x)" ¦ echo ${a:-`rm x`} ¦ (rm x) ¦ for a in b; do rm $a; done ¦ f() { rm x; }
    cat <<E⏎it's `rm x`⏎E ¦ sh <<'E'⏎rm x⏎E ¦ cat <<E⏎'⏎E⏎rm x ¦ echo 'rm x' | sh ¦ r''m x ¦ a⏎\rm x
    r\⏎m x ¦ echo "${a:-'$(rm x)'}" ¦ $\⏎'r\x6d' x ¦ echo "$\⏎(rm x)" ¦ ls # a \⏎rm x
    $'\x72m' x ¦ /usr/bin/rm x ¦ A=1 env -u B C=2 sudo -u me rm x ¦ timeout -s 9 5 nice -n 1 rm x ¦ 2>e rm x
    ls | xargs -n 1 rm ¦ find . -exec echo {} \; -exec rm {} + ¦ bash -lc 'eval "rm x"' ¦ env -S 'rm x'
    git -C x push ¦ git >x push ¦ chmod a -vR b ¦ echo 'a; rm x ¦ case a in a) rm x;; esac ¦ {rm,x}
    ls | % { remove-item $_ } ¦ & C:\bin\rm.exe x ¦ if ($a) {Remove-Item x} ¦ function f { rm x; }
    $SUDO rm x ¦ $a$(b)$@ rm x ¦ coproc name { rm x; } ¦ coproc { if rm x; then :; fi; } ¦ $a = Remove-Item x
    echo "${a:-(}"; rm x ¦ echo "$${a"; rm x ¦ a[b + 1]=c rm x ¦ a[$(rm x)]=b
    a[0]=b rm x ¦ {log}>out rm x ¦ rm$a x ¦ echo "$(if a; then case b in c) ;; *) rm x;; esac; fi)"
    """),
)
def test_denied(line):
    assert denied_by(line, DENIED) in DENIED


@pytest.mark.parametrize(
    "line",
    cases(r"""
    echo rm ¦ grep 'git push' x ¦ git commit -m "rm x" ¦ git stash push ¦ rmdir x ¦ sudo echo rm
    ls # a; rm x
    echo '$(rm x)' ¦ cat <<'E'⏎rm `rm x`⏎E ¦ command -v rm ¦ find . -name rm ¦ echo $(ls) rm ¦ chmod -r a
    echo ${rm} ¦ bash -c 'echo rm' ¦ echo $(case a in b) c;; esac) rm
    """),
)
def test_not_denied(line):
    assert denied_by(line, DENIED) is None


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("cd src && pytest -q 2>&1 | tail -5", ("pytest",)),
        ("git status -s; echo a; npm test; npm run build x", ("git status", "npm test", "npm run build")),
        ("python -m pytest -q && python a.py 1", ("python -m pytest", "python a.py")),
        ("cargo test a; make test; uv run pytest -x", ("cargo test", "make test", "uv run pytest")),
        ("A='b c' timeout 5 pytest x", ("A='b c' timeout 5 pytest",)),
        ("rm -r 'a b' *.o; git push origin a", ("rm -r 'a b' *.o", "git push origin a")),
        *((line, ()) for line in cases("python ¦ python -c 1 ¦ bash -c ls ¦ sudo ls ¦ env ¦ ls | xargs rm")),
        *((line, ()) for line in cases("rm ¦ ls >a ¦ cd .. && ls ¦ uv run python -c 1 ¦ echo a ¦ cd src")),
    ],
)
def test_rules_to_allow(line, rules, root):
    assert rules_to_allow(line, ["echo"], root) == rules


@pytest.mark.parametrize("piece", ["$(", "(", "${", '"$(', "eval ", "env -S ", "sudo ", "find -exec ", "a|"])
def test_huge_lines(piece, root):
    for count in (1500, 20_000):
        line = piece * count + ("$(rm x)" if piece == "${" else "rm x")
        assert denied_by(line, DENIED) == "rm"
        assert not is_allowed(line, ALLOWED, root)
        assert "rm" not in rules_to_allow(line, ALLOWED, root)


@pytest.mark.parametrize("space", ["\r", "\xa0"])
def test_odd_spaces_are_read_both_ways(space):
    assert denied_by(f"A=b{space}c rm x", DENIED) == denied_by(f"rm{space}x", DENIED) == "rm"


def test_an_endless_pipeline_is_left_to_the_user(root):
    assert is_allowed("echo|" * 100 + "echo", ALLOWED, root)
    assert not is_allowed("echo|" * 3000 + "echo", ALLOWED, root)


@pytest.mark.parametrize("bracket", "([{")
def test_endless_brackets_are_left_to_the_user(bracket, root):
    assert is_allowed(f"echo '{bracket * 100}'", ALLOWED, root)
    assert not is_allowed(f"echo '{bracket * 3000}'", ALLOWED, root)


def test_bash_runs_nothing_outside_the_rules(tmp_path):
    bash, log, work, stubs = require("bash"), tmp_path / "log", tmp_path / "work", tmp_path / "stubs"
    work.mkdir()
    stubs.mkdir()
    for name in ("good", "bad"):
        (stubs / name).write_text(f"#!/bin/sh\necho {name} >> '{log}'\n")
        (stubs / name).chmod(0o755)
    # The lines are generated, so bash may write only here.
    sandbox = [require("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev"]
    sandbox += ["--bind", tmp_path, tmp_path]
    pieces = [" good", " good ", "bad", " bad", ";good ", "'; bad'", '"a"', "&&", "||", " 2>&1", "$(", "${a"]
    pieces += [" >/dev/null", *" \n\t\r;|&'\"\\#`$(){}[]<>=*!"]
    ran = []

    @settings(derandomize=True, max_examples=500, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(pieces), max_size=7))
    def check(chosen):
        line = "good " + "".join(chosen)
        if is_allowed(line, ["good"], work):
            log.write_text("")
            done = subprocess.run(
                [*sandbox, bash, "-c", line],
                cwd=work,
                env={"PATH": str(stubs)},
                input=b"",
                capture_output=True,
            )
            assert set(log.read_text().split()) == {"good"}
            assert not done.stderr and not list(work.iterdir())
            ran.append(line)

    check()
    assert len(ran) > 30
