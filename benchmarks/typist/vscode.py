"""Real VS Code, as code-server in Chromium. The slow link lies between the two, as in a remote window."""

import contextlib
import os
from collections.abc import Iterator

from model import BESIDE, LOG, TYPED, TYPING_LINE
from stage import SLOW_SECONDS, Stage

from support.code_server import package
from support.vscode_window import Window, show_project

_SIZE = (900, 500)  # small, since it is drawn without a GPU
_KEYS_IN_A_BURST = 4
_WATCH = """() => {
    window.upsets = new Set();
    document.addEventListener("keydown", ({ target }) => {
        if (!target.closest(".editor-instance .monaco-editor")) upsets.add("A key came outside the editor.");
        for (const one of document.querySelectorAll(".monaco-dialog-box, .notification-toast"))
            upsets.add(`This came under the typing: ${one.innerText}`);
    }, true);
}"""


class VSCode:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._keys = 0

    def press(self, key: str) -> None:
        self._window.keyboard.type(key)
        self._keys += 1
        # Chromium puts keys first. On a busy machine, keys back to back would keep it from its network.
        if self._keys % _KEYS_IN_A_BURST == 0:
            self._window.page.evaluate("new Promise(done => requestIdleCallback(done, { timeout: 250 }))")

    def save(self) -> None:
        self._window.keyboard.press("Control+s")

    def finish(self) -> list[str]:
        window = self._window
        faults: list[str] = window.page.evaluate("[...upsets]")
        window.command("File: Save All Files")
        try:
            window.until(lambda: not window.page.locator(".tab.dirty").count())
        except AssertionError:
            faults.append("VS Code could not save every file.")
        return faults


@contextlib.contextmanager
def open_editor(stage: Stage) -> Iterator[VSCode]:
    env = os.environ | {"HOME": str(stage.folder)}
    options = {"settings": {"tenon.path": str(stage.program)}, "linked": stage.slow, "size": _SIZE}
    vsix = package(stage.builds)
    with show_project(stage.folder, vsix, stage.project, stage.service, env, **options) as window:
        window.ready()
        window.open(LOG)
        window.open(BESIDE)
        window.command("View: New Editor Group to the Right")
        window.open(TYPED)
        for _ in range(TYPING_LINE - 1):
            window.keyboard.press("ArrowDown")
        window.page.evaluate(_WATCH)
        if stage.slow:
            window.link.delay = SLOW_SECONDS
        yield VSCode(window)
