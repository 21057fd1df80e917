"""A pytest plugin that allows for Wine's slowness, and skips what Wine cannot try."""

import os
import subprocess
from collections.abc import Generator
from pathlib import Path

import pytest

_NO_SHELL = "Wine has no working shell."
_CANNOT_RUN = {
    "test_hooks_run_and_can_refuse": _NO_SHELL,
    "test_a_hook_cannot_sweep_the_users_lines_in": _NO_SHELL,
    "test_plan_mode_asks_about_a_command_that_only_reads": _NO_SHELL,
    "test_an_upgrade_lets_the_turn_finish_and_then_moves_the_editor": "Wine cannot list named pipes.",
    "test_undo_and_redo_restore_every_byte": "Wine makes no links, and stores no lone surrogate in a name.",
}


def pytest_runtest_setup(item: pytest.Item) -> None:
    reason = _CANNOT_RUN.get(item.name.partition("[")[0])
    if reason:
        pytest.skip(reason)


def pytest_collection_finish() -> None:
    """Lengthen the tests' waits, since the server takes many times as long to start. A stub ends a wait."""
    from support import waiting

    for wait in (waiting.wait_for, waiting.eventually):
        wait.__defaults__ = ("the condition", 150)
    usual_pause = waiting._pause

    def pause(waited: float) -> float:
        assert not os.path.exists(os.environ.get("WINE_GAP_FILE", "")), "The test has met a stub."
        return float(usual_pause(waited))

    waiting._pause = pause


@pytest.fixture(autouse=True)
def _gap_file(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WINE_GAP_FILE", str(tmp_path_factory.mktemp("wine") / "gap"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Skip a test that met one of Wine's stubs, since neither its success nor its failure means anything."""
    gap_file = Path(os.environ["WINE_GAP_FILE"])
    try:
        yield
    except subprocess.CalledProcessError as error:
        if error.cmd[0] == "git" and {"clone", "submodule"}.intersection(error.cmd):
            pytest.skip("Wine has no working shell, which git needs for this.")
        raise
    finally:
        if gap_file.exists():
            service = getattr(item, "funcargs", {}).get("service")
            if service:
                service.complaints.clear()  # The task left its script, which would fail the teardown.
            pytest.skip(gap_file.read_text())
