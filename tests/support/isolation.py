"""Cuts a test off from the user's keys, settings and data, and from the real services."""

import os

import pytest

from tenon.ipc.control import server_status, stop_server

_THE_USERS = (
    "ANTHROPIC_",
    "OPENAI_",
    "CODEX_",
    "GEMINI_",
    "TENON_",
    "GIT_",
    "VSCODE_",
    "AWS_",
    "GOOGLE_",
    "CLOUD_ML_",
    "XDG_CONFIG",
    "COLUMNS",
    "LINES",
)


def isolate(patch, home, url):
    """Until the `MonkeyPatch` is undone, Tenon lives in `home` and finds every model service at `url`."""
    for name in list(os.environ):
        if name.startswith(_THE_USERS) or name.endswith("_API_KEY"):
            patch.delenv(name)
    patch.setenv("TENON_HOME", str(home))
    patch.setenv("TENON_NO_BUILT_IN_SERVERS", "1")  # What the machine has installed must not matter.
    for name in ("HOME", "USERPROFILE"):  # Other agents' files are read from there.
        patch.setenv(name, str(home))
    patch.setenv("WIN_PD_OVERRIDE_APPDATA", str(home / "AppData"))  # Otherwise platformdirs asks Windows.
    patch.setenv("ANTHROPIC_BASE_URL", url)
    patch.setenv("OPENAI_BASE_URL", url)
    # Without credentials, the clouds' libraries would ask their metadata addresses for some.
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    patch.setenv("NO_GCE_CHECK", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
        patch.setenv(name, str(home / "no such file"))
    patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")  # as on a system with no keychain
    patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    patch.setenv("no_proxy", ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])))


def stop_server_of(home):
    """Ends the server that a test's clients have started, if any."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENON_HOME", str(home))
        stop_server(now=True)


def server_pid_of(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENON_HOME", str(home))
        return server_status().pid


def editor_folders(folder):
    """The variables that keep an editor's own files under this folder."""
    return {f"XDG_{kind}_HOME": str(folder / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
