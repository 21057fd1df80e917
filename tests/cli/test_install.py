"""`tenon install`, with scripts in place of the editors and of Node."""

import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

from support import TENON
from tenon.core.errors import TenonError
from tenon_cli.install import neovim, vscode, vscode_editors
from tenon_cli.install.extension_build import BUILT_VSIX

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins are shell scripts.")
usual_places = vscode_editors.usual_places
# An editor that notes how it was called, and fails unless it can read the file.
EDITOR = 'echo "$@" > "$0.called"; test -f "$2"'


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Writes a program into the only folder on PATH. The machine's own editors are out of reach."""
    folder = tmp_path / "my programs"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(vscode_editors, "usual_places", lambda *_: [])
    monkeypatch.setattr(sys, "argv", [TENON])

    def write(name, body):
        path = folder / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def sources(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages" / "vscode"
    folder.mkdir(parents=True)
    (folder / "package.json").write_text("{}")
    monkeypatch.setattr(vscode, "editor_folder", lambda _: folder)
    return folder


@pytest.fixture
def built(sources):
    (sources / BUILT_VSIX).parent.mkdir()
    with zipfile.ZipFile(sources / BUILT_VSIX, "w") as archive:
        archive.writestr("extension/package.json", "{}")


def call_of(editor):
    record = Path(f"{editor}.called")
    return record.read_text().strip() if record.exists() else None


@pytest.mark.parametrize("name", ["code", "code-insiders", "codium", "cursor", "code-server"])
def test_an_editor_gets_an_extension_that_knows_this_tenon(program, built, home, capsys, name):
    editor = program(name, EDITOR)
    vscode.install(None)
    vscode.install(None)
    assert call_of(editor) == "--install-extension tenon.vsix --force"
    assert f"Installed the extension with {editor}" in capsys.readouterr().out
    with zipfile.ZipFile(home / "tenon.vsix") as archive:
        assert archive.namelist() == ["extension/package.json", "extension/dist/program.json"]
        assert json.loads(archive.read("extension/dist/program.json")) == TENON


def test_further_editors_are_named_and_can_be_chosen(program, built, capsys):
    code = program("code", EDITOR)
    cursor = program("cursor", EDITOR)
    vscode.install(None)
    assert call_of(code) and not call_of(cursor)
    assert "tenon install vscode --editor cursor" in capsys.readouterr().out
    vscode.install("cursor")
    assert call_of(cursor)
    with pytest.raises(TenonError, match="no program `codium`"):
        vscode.install("codium")


def test_an_editor_is_found_in_its_usual_place(program, monkeypatch, home):
    insiders = vscode_editors.EDITORS[1]
    monkeypatch.setenv("LOCALAPPDATA", str(home))
    in_bundle = home / "Applications/Visual Studio Code - Insiders.app/Contents/Resources/app/bin/code"
    assert in_bundle in usual_places(insiders, "darwin")
    on_windows = home / "Programs/Microsoft VS Code Insiders/bin/code-insiders.cmd"
    assert on_windows in usual_places(insiders, "win32")

    hidden = program("not-by-this-name", EDITOR)
    monkeypatch.setattr(
        vscode_editors, "usual_places", lambda editor, _: [hidden] if editor == insiders else []
    )
    assert vscode_editors.find_editors() == {"code-insiders": str(hidden)}


@pytest.mark.parametrize(
    ("editor", "reason"),
    [(None, "Nothing was installed"), ("echo Too old. >&2; exit 3", "code 3.\n  Too old.")],
)
def test_a_failure_says_where_the_extension_is(program, built, home, capsys, editor, reason):
    if editor:
        program("code", editor)
    with pytest.raises(TenonError, match=reason) as failure:
        vscode.install(None)
    assert str(home / "tenon.vsix") in str(failure.value)
    assert zipfile.is_zipfile(home / "tenon.vsix")
    assert "Installed" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("programs", "reason"),
    [
        ({}, "needs `node`"),
        ({"node": "echo v22.1.0"}, "needs `npm`"),
        ({"node": "echo v18.1.0", "npm": ""}, "v18.1.0 is too old"),
        ({"node": "echo v22.1.0", "npm": "echo No network.; exit 1"}, "No network."),
    ],
)
def test_a_build_says_what_is_missing(program, sources, programs, reason):
    editor = program("code", EDITOR)
    for name, body in programs.items():
        program(name, body)
    with pytest.raises(TenonError, match=reason):
        vscode.install(None)
    assert not call_of(editor)


def test_a_build_leaves_the_sources_alone(program, sources):
    editor = program("code", EDITOR)
    program("node", "echo v22.1.0")
    program("npm", "test -f package.json && : > tenon.vsix")
    vscode.install(None)
    assert call_of(editor)
    assert os.listdir(sources) == ["package.json"]


def test_neovims_loader_replaces_no_file_of_the_users(program, home):
    with pytest.raises(TenonError, match="`nvim` was not found"):
        neovim.install(None)
    program("nvim", 'echo "$HOME"')
    own = home / "site/lua/tenon.lua"
    own.parent.mkdir(parents=True)
    own.write_text("return {}")
    with pytest.raises(TenonError, match="did not write"):
        neovim.install(None)
    assert own.read_text() == "return {}"
    assert not (home / "site/plugin").exists()
