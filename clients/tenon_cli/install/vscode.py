"""Installs the VS Code extension."""

import json
import os
import shutil
import zipfile
from pathlib import Path

from tenon.agent.process_setup import make_data_dir
from tenon.core.errors import TenonError, UsageError
from tenon_cli import streams
from tenon_cli.install.extension_build import BUILT_VSIX, build_extension
from tenon_cli.install.locations import editor_folder, own_program
from tenon_cli.install.programs import run_program
from tenon_cli.install.vscode_editors import EDITORS, find_editors


def install(chosen: str | None) -> None:
    """Install the extension into the chosen editor, or else into the first that is found."""
    editors = find_editors()
    program = _chosen_program(chosen, editors) if chosen else next(iter(editors.values()), None)
    vsix = _prepare_vsix()
    by_hand = f'The extension is {vsix}\nIn the editor, run "Extensions: Install from VSIX…" and choose it.'
    if program is None:
        names = ", ".join(editor.command for editor in EDITORS)
        raise TenonError(f"Nothing was installed, since none of these was found: {names}.\n{by_hand}")
    # Only the file's name is passed, since the editors' launch scripts split or expand some paths.
    output = run_program(
        program, "--install-extension", vsix.name, "--force", folder=vsix.parent, advice=by_hand
    )
    if output:
        streams.say(output)
    streams.say(f"Installed the extension with {program}. Reload any window that is open.")
    if not chosen:
        for name in list(editors)[1:]:
            streams.say(f"For {name} too, run: tenon install vscode --editor {name}")


def _chosen_program(chosen: str, editors: dict[str, str]) -> str:
    program = editors.get(chosen) or shutil.which(os.path.expanduser(chosen))
    if program is None:
        raise UsageError(f"There is no program `{chosen}`. Give --editor the path of the editor's command.")
    return os.path.abspath(program)


def _prepare_vsix() -> Path:
    """Return a copy of the extension that knows where this `tenon` is, which may not be on PATH."""
    sources = editor_folder("vscode")
    vsix = make_data_dir() / "tenon.vsix"
    if (sources / BUILT_VSIX).is_file():
        shutil.copyfile(sources / BUILT_VSIX, vsix)
    else:
        streams.say("This Tenon came without the built extension. Building it can take a minute.")
        build_extension(sources, vsix)
    with zipfile.ZipFile(vsix, "a") as archive:
        archive.writestr("extension/dist/program.json", json.dumps(own_program()))
    return vsix
