"""Real VS Code, as code-server on loopback, with the packaged extension installed."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from filelock import FileLock

from support.isolation import editor_folders
from support.programs import require
from support.waiting import wait_for

EXTENSION = Path(__file__).parents[2] / "editors" / "vscode"
_SETTINGS = {
    "files.autoSave": "off",  # The browser build would hide every bug that needs an unsaved buffer.
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.enableExperiments": False,
    "workbench.editor.enablePreview": False,
    "workbench.reduceMotion": "on",
    "editor.quickSuggestions": {"other": "off", "comments": "off", "strings": "off"},
    "editor.minimap.enabled": False,
    "editor.cursorBlinking": "solid",  # Each blink is drawn without a GPU.
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",
    "update.mode": "none",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "json.schemaDownload.enable": False,
    "typescript.disableAutomaticTypeAcquisition": True,
    "npm.fetchOnlinePackageInfo": False,
}


def package(folder):
    """Return the .vsix in this folder. Of the processes that ask for it, only the first builds it."""
    vsix = folder / "tenon.vsix"
    with FileLock(folder / "vsix.lock"):
        if not vsix.exists():
            _build(folder / "vscode").rename(vsix)
    return vsix


def _build(copy):
    """Build the .vsix in a copy of the sources, so that two runs cannot mix their output."""
    npm = require("npm")
    if not (EXTENSION / "node_modules").exists():
        subprocess.run([npm, "install"], cwd=EXTENSION, check=True)
    shutil.rmtree(copy, ignore_errors=True)  # It is there if a build has failed.
    shutil.copytree(EXTENSION, copy, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (copy / "node_modules").symlink_to(EXTENSION / "node_modules")
    done = subprocess.run([npm, "run", "package"], cwd=copy, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return copy / "tenon.vsix"


def _install(vsix, command, env):
    """Return a folder of extensions that holds this one. It is installed once for all windows."""
    extensions = vsix.with_name("extensions")
    with FileLock(vsix.with_name("extensions.lock")):
        if not extensions.exists():
            options = ["--extensions-dir", extensions, "--install-extension", vsix]
            subprocess.run([*command, *options], env=env, check=True, capture_output=True)
    return extensions


class CodeServer:
    def __init__(self, folder, vsix, env, settings, *, trusted=True):
        program = require("code-server")
        self.settings_file = folder / "data/User/settings.json"
        self.settings_file.parent.mkdir(parents=True)
        self.machine_settings = folder / "data/Machine/settings.json"  # code-server is a remote window
        self.machine_settings.parent.mkdir()
        self.backups = folder / "data/User/Backups"  # of unsaved text, for a new tab to restore
        self.configure(settings)
        env = env | editor_folders(folder)
        # Its launcher runs the first Node that it finds.
        env |= {"PATH": os.path.dirname(program) + os.pathsep + env["PATH"], "EXTENSIONS_GALLERY": "{}"}
        command = [program, "--user-data-dir", folder / "data"]
        command += ["--disable-telemetry", "--disable-update-check"]
        extensions = shutil.copytree(_install(vsix, command, env), folder / "extensions")
        command += ["--extensions-dir", extensions]
        command += ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy"]
        if trusted:
            command.append("--disable-workspace-trust")
        log = folder / "code-server.log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, env=env, stdout=output, stderr=output, start_new_session=True
            )
        try:
            listening = r"listening on (http://127\.0\.0\.1:\d+)"
            self.url = wait_for(lambda: re.search(listening, log.read_text()), "code-server", 60)[1]
        except BaseException:
            self.close()
            raise

    def configure(self, settings):
        """Replace all of the user's settings. A value of None stands for VS Code's default."""
        chosen = {name: value for name, value in (_SETTINGS | settings).items() if value is not None}
        self.settings_file.write_text(json.dumps(chosen))
        self.machine_settings.write_text("{}")

    def relay_pids(self):
        """Return the ids of the `tenon serve` processes that this VS Code has started."""
        listing = subprocess.run(["ps", "-ewwo", "pid=,pgid=,args="], capture_output=True, text=True).stdout
        rows = [line.split(None, 2) for line in listing.splitlines()]
        own = [row for row in rows if int(row[1]) == self.process.pid and row[2].endswith("tenon serve")]
        return [int(row[0]) for row in own]

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
