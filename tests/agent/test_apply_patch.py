"""A patch as one edit: whole or not at all, through the gate, and beside the user's typing."""

import json
import re

import pytest

from support import FakeEditor, Reply, call, done


def text_of(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def patch(*lines):
    return call("apply_patch", input=text_of(*lines))


def files_of(project):
    paths = [path for path in project.root.rglob("*") if path.is_file() and ".git" not in path.parts]
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths}


async def test_the_model_hears_that_a_chunk_fits_twice(project, service, drive):
    project.write("a.txt", "x\nx\n")
    service.script(patch("*** Update File: a.txt\n-x\n+y"), done())
    await drive(yes=True).run()
    assert project.read("a.txt") == "y\nx\n" and "matched 2 places, at lines 1, 2" in service.last.result.text


async def test_a_patch_of_odd_files_is_one_approval_and_one_undo(project, service, drive):
    project.write("旧 name.txt", "\ufeffa\r\nb\n".encode("utf-16-le"))
    project.write("target.txt", "replaced\n")
    project.write("again.txt", b"old\r\n")
    project.write("gone.txt", "gone\n")
    before = files_of(project)
    service.script(
        call("read_file", path="target.txt"),
        patch(
            f"*** Update File: {project.root}/旧 name.txt\n*** Move to: target.txt\n@@\n-a\n+é",
            "*** Update File: target.txt\n@@ é\n+more",
            "*** Add File: new/a.txt\n+first\n*** Update File: ./new/a.txt\n@@\n+second",
            "*** Delete File: again.txt\n*** Add File: again.txt\n+new",
            "*** Delete File: gone.txt",
        ),
        done(),
    )
    driver = drive(answers=["approve"])
    await driver.run()
    assert len(driver.approvals) == 1
    assert files_of(project) == {
        "target.txt": "\ufeffé\r\nmore\r\nb\n".encode("utf-16-le"),
        "new/a.txt": b"first\nsecond\n",
        "again.txt": b"new\r\n",
    }
    await driver.agent.undo(driver.task_id)
    assert files_of(project) == before


async def test_one_bad_section_stops_the_whole_patch(project, service, drive):
    project.write("a.txt", "a\n")
    project.write("unseen.txt", "precious\n")
    before = files_of(project)
    refusals = {
        "*** Update File: unseen.txt\n-precocious": "1 | precious",
        "*** Update File: missing.txt\n+x": "does not exist",
        "*** Delete File: missing.txt": "does not exist",
        "*** Add File: unseen.txt\n+x": "have not seen all of it",
        "*** Update File: a.txt\n*** Move to: unseen.txt": "have not seen all of it",
        "*** Update File: a.txt\n*** Move to: b.txt\n*** Add File: a.txt\n+x": "two patches",
    }
    service.script(Reply(*[patch("*** Update File: a.txt\n-a\n+b", section) for section in refusals]), done())
    await drive(yes=True).run()
    for result, told in zip(service.requests[1].results, refusals.values(), strict=True):
        assert result.is_error and told in result.text and "None of this call's files" in result.text
    assert files_of(project) == before


async def test_an_error_tells_nothing_of_a_file_that_needs_approval(project, service, drive):
    project.write(".env", "COLOUR=mauve\n")
    (project.root.parent / "outside.txt").write_text("COLOUR=mauve\n")
    project.write("a.txt", "a\n")
    guesses = [
        patch(f"*** Update File: {name}\n-COLOUR={guess}", "*** Update File: a.txt\n-wrong")
        for name in (".env", "../outside.txt")
        for guess in ("mauve", "maude")
    ]
    moved_out = patch("*** Update File: a.txt\n*** Move to: ../moved.txt")
    service.script(call("read_file", path="a.txt"), Reply(*guesses, moved_out), done())
    await drive(yes=True, attended=False).run()
    told = [result.text for result in service.requests[2].results]
    assert told[0] == told[1] and "secret file" in told[0]
    assert told[2] == told[3] and "outside the workspace" in told[2]
    assert "outside the workspace" in told[4] and project.exists("a.txt")


async def test_typing_since_the_model_s_read_is_kept(project, service, drive):
    project.write("a.txt", "a\nb\nc\nd\n")
    editor = FakeEditor(project.root)
    editor.open("a.txt")
    change = patch("*** Update File: a.txt\n a\n b\n c\n-d\n+D")
    service.script(
        call("read_file", path="a.txt"),
        Reply(change, before=lambda: editor.type("a.txt", "typed\nb\nc\nd\n")),
        done(),
    )
    await drive(yes=True, editor=editor).run()
    assert editor.text("a.txt") == "typed\nb\nc\nD\n"


async def test_a_placeholder_stands_for_its_secret_only_in_its_own_file(project, service, drive):
    secret = "ghp_" + "a1B2c3" * 6
    project.write("a.py", f'key = "{secret}"\n')

    def use_placeholder(request):
        [placeholder] = re.findall(r"\[secret-\w+\]", request.result.text)
        return Reply(
            patch(f"*** Add File: b.py\n+{placeholder}"),
            patch(f'*** Update File: a.py\n-key = "{placeholder}"\n+token = "{placeholder}"'),
        )

    service.script(call("read_file", path="a.py"), use_placeholder, done())
    await drive(yes=True).run()
    assert files_of(project) == {"a.py": f'token = "{secret}"\n'.encode()}


async def test_a_notebook_is_patched_as_it_is_shown(project, service, drive):
    cell = {"cell_type": "code", "metadata": {}, "source": ["x = 1"], "outputs": [], "execution_count": None}
    project.write(
        "a.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    )
    service.script(patch("*** Update File: a.ipynb\n-x = 1\n+x = 2"), done())
    await drive(yes=True).run()
    assert json.loads(project.read("a.ipynb"))["cells"] == [cell | {"source": ["x = 2"]}]


async def test_patches_that_only_change_text_share_a_review(project, service, drive):
    first = patch("*** Add File: a.txt\n+a")
    second = patch("*** Update File: a.txt\n-a\n+b")
    service.script(Reply(first, second, patch("*** Update File: a.txt\n*** Move to: b.txt")), done())
    driver = drive(answers=["approve", "approve"])
    await driver.run()
    assert [approval.title for approval in driver.approvals] == ["Create a.txt", "Move a.txt to b.txt"]
    assert files_of(project) == {"b.txt": b"b\n"}


@pytest.mark.parametrize("answer", ["approve", "reject"])
async def test_a_patch_sent_through_the_shell_is_an_edit(project, service, drive, answer):
    text = text_of("*** Add File: a.txt\n+$HOME")
    service.script(call("execute_command", command=f"cd src && apply_patch <<'EOF'\n{text}\nEOF"), done())
    driver = drive(answers=[answer])
    await driver.run()
    assert [approval.effect for approval in driver.approvals] == ["edit"]
    assert files_of(project) == ({"src/a.txt": b"$HOME\n"} if answer == "approve" else {})
