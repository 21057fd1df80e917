"""A pytest plugin that allows for Wine's slowness, and skips what Wine cannot try."""

import os
import subprocess
from collections.abc import Generator
from pathlib import Path

import pytest


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.name == "test_an_upgrade_lets_the_turn_finish_and_then_moves_the_editor":
        pytest.skip("Wine cannot list named pipes.")


def pytest_collection_finish() -> None:
    """Lengthen the tests' waits, since the server takes many times as long to start."""
    from support import waiting

    for wait in (waiting.wait_for, waiting.eventually):
        wait.__defaults__ = ("the condition", 150)


@pytest.fixture(autouse=True)
def _gap_file(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WINE_GAP_FILE", str(tmp_path_factory.mktemp("wine") / "gap"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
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
            pytest.skip(gap_file.read_text())
