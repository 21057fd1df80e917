import contextlib

import pytest

from support.raw_editor import RawEditor
from tenon import __version__
from tenon.lsp.version_check import version_warning


@pytest.mark.parametrize(
    "announced",
    [
        None,
        True,
        {},
        {"version": 1},
        {"version": 1, "plugin": "another", "release": "0.0.1"},
        {"version": 1, "plugin": "vscode", "release": __version__},
        {"version": 1, "plugin": "vscode", "release": "100.0.0"},
        {"version": [], "plugin": [], "release": 1},
    ],
)
def test_the_server_has_no_warning_for_these(announced):
    assert version_warning({"tenon": announced}) is None


@pytest.mark.parametrize(
    ("announced", "step"),
    [
        ({"version": 2}, "Upgrade Tenon"),
        ({"version": 0}, "Upgrade the plugin"),
        ({"version": 1, "plugin": "nvim", "release": "0.1.9"}, "tenon install nvim"),
    ],
)
def test_a_warning_names_the_next_step(announced, step):
    assert step in version_warning({"tenon": announced})


def test_an_older_plugin_is_warned_and_still_served(project):
    announced = {"version": 1, "plugin": "vscode", "release": "0.1.9"}
    with contextlib.closing(RawEditor(project, experimental={"tenon": announced})) as editor:
        assert editor.request("tenon/tasks") == []
        (shown,) = editor.sent("window/showMessage")
    assert "`tenon install vscode`" in shown["params"]["message"]
    assert f"0.1.9, but the server is {__version__}." in shown["params"]["message"]
