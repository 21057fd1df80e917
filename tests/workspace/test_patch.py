"""The patch format on plain text, and how a patch is recognised in a command."""

import shlex

import pytest

from tenon.core.errors import ToolError
from tenon.core.messages import ToolCall
from tenon.text.patch import AddFile, parse_patch, patch_paths
from tenon.text.patch_application import apply_chunks
from tenon.tools.shell_patch import as_patch_call

TWINS = "def f():\n  x\ndef g():\n  x\n"
PATCH = "*** Begin Patch\n*** Add File: a b.txt\n+it's $HOME\n*** End Patch"
HERE_DOCUMENT = f"apply_patch <<'EOF'\n{PATCH}\nEOF\n"


def applied(text, body, notes=None):
    [section] = parse_patch(f"*** Begin Patch\n*** Update File: a\n{body}\n*** End Patch\n")
    return apply_chunks(text, section.chunks, "a", [] if notes is None else notes)


@pytest.mark.parametrize(
    ("text", "body", "expected"),
    [
        (TWINS, "-  x\n+  y", "def f():\n  y\ndef g():\n  x\n"),
        (TWINS, "@@ def g():\n-  x\n+  y", "def f():\n  x\ndef g():\n  y\n"),
        (TWINS, "@@ def f():\n@@ def g():\n-  x", "def f():\n  x\ndef g():\n"),
        (TWINS, "@@\n-  x\n+  y\n@@\n-  x\n+  z", "def f():\n  y\ndef g():\n  z\n"),
        (TWINS, "@@\n-  x\n*** End of File\n", "def f():\n  x\ndef g():\n"),
        (TWINS, "@@ def f():\n+  new\n@@\n-  x", "def f():\n  new\ndef g():\n  x\n"),
        ("a\nb\n", "@@\n+end\n@@\n-b\n+B", "a\nB\nend\n"),
        ("", "@@\n+a", "a\n"),
        # An exact match further down beats a loose one, and kept lines stay as the file has them.
        (" a\na\n", "-a\n+b", " a\nb\n"),
        ("\t“a” —\u2003b  \nc\n", '@@\n "a" - b\n-c\n+d', "\t“a” —\u2003b  \nd\n"),
        ("a\n\nb\n", " a\n\n-b\n+c\n", "a\n\nc\n"),
        ("a\n", " a\n \n+b", "a\n\nb\n"),
        ("a\r\nb\nc\rd\r\n", "-a\n-b\n+A\n+B\n c\n+new\n d", "A\r\nB\nc\rnew\rd\r\n"),
        ("a\r\nb", " b\n+c", "a\r\nb\r\nc"),
        ("*** Add File: b\nx\n", "@@\n *** Add File: b\n-x", "*** Add File: b\n"),
    ],
)
def test_chunks_are_placed_from_the_top_down(text, body, expected):
    assert applied(text, body) == expected


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("@@\n-def h():", "1 | def f():"),
        ("@@ -1,2 +1,2 @@\n-  x", "without line numbers"),
        ("@@\n-def g():\n@@\n-def f():", "It is at line 1"),
        ("@@\n-def f():\n*** End of File", "not the end"),
        ("@@\n-def f():\n-  x\n+# ... rest unchanged", "placeholder"),
        ("@@\ndef f():", "Start each line with a space"),
        ("@@", "has no lines"),
        ("@@\n-x\n+y", "nearly matches 2 places, at lines 2, 4"),
        ("", "no change for a"),
        ("-x\n*** Add File: b\ntext", "Start each line with `+`"),
        ("-x\n*** Delete File: b\n*** Move to: c", "no file to move"),
    ],
)
def test_an_error_says_what_to_try(body, told):
    with pytest.raises(ToolError) as refusal:
        applied(TWINS, body)
    assert told in str(refusal.value)


@pytest.mark.parametrize(
    ("body", "is_ambiguous"),
    [
        ("-  x", True),
        ("@@ def f():\n-x", False),
        ("@@\n-x\n@@\n-x", False),
        ("@@\n-  x\n@@ def g():\n+  new", False),
    ],
)
def test_other_places_are_named_unless_the_patch_rules_them_out(body, is_ambiguous):
    notes = []
    applied(TWINS, body, notes)
    assert ["2 places, at lines 2, 4" in note for note in notes] == ([True] if is_ambiguous else [])


def test_a_patch_that_is_cut_short_names_its_paths_but_is_refused():
    for length in range(len(PATCH)):
        with pytest.raises(ToolError):
            parse_patch(PATCH[:length])
    assert patch_paths(PATCH[:-20]) == ["a b.txt"]
    assert parse_patch(HERE_DOCUMENT.replace("\n", "\r\n")) == [AddFile("a b.txt", "it's $HOME\n")]


def caught(command, **arguments):
    return as_patch_call(ToolCall("1", "execute_command", {"command": command, **arguments}))


@pytest.mark.parametrize(
    "command",
    [
        HERE_DOCUMENT,
        f"applypatch << PATCH\n{PATCH}\nPATCH",
        f'cat <<"EOF" | apply_patch\n{PATCH}\nEOF',
        f"apply_patch \"$(cat <<'EOF'\n{PATCH}\nEOF\n)\"",
        "apply_patch <<-EOF\n\t" + PATCH.replace("\n", "\n\t") + "\n\tEOF",
        shlex.join(["apply_patch", PATCH]),
        'apply_patch "' + PATCH.replace("$", "\\$") + '"',
        ["apply_patch", PATCH],
        ["/bin/bash", "-lc", HERE_DOCUMENT],
    ],
)
def test_a_patch_is_recognised_in_a_command(command):
    assert caught(command) == ToolCall("1", "apply_patch", {"input": PATCH})


def test_the_paths_of_such_a_patch_start_in_the_command_s_folder():
    call = caught(f"cd 'my src' && {HERE_DOCUMENT}", workdir="app")
    assert [path.replace("\\", "/") for path in patch_paths(call.arguments["input"])] == [
        "app/my src/a b.txt"
    ]


@pytest.mark.parametrize("command", [f"{HERE_DOCUMENT}ls", f"ls && {HERE_DOCUMENT}", HERE_DOCUMENT * 2])
def test_a_patch_among_other_commands_is_refused(command):
    assert "longer command" in caught(command).fault


@pytest.mark.parametrize(
    "command",
    ["grep -r apply_patch .", shlex.join(["echo", HERE_DOCUMENT]), f"cat >a <<'END'\n{HERE_DOCUMENT}END"],
)
def test_a_command_that_mentions_a_patch_stays_a_command(command):
    assert caught(command).name == "execute_command"
