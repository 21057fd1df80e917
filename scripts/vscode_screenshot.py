"""Makes editors/vscode/media/screenshot.png from a real VS Code window.

    .venv/bin/python scripts/vscode_screenshot.py

Needs `npm`, `code-server` and `chromium` on PATH.
The task is that of `tenon demo`, and the model is scripted.
"""

import json
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.code_server import package  # noqa: E402
from support.replies import Call, Reply  # noqa: E402
from support.vscode_window import Window, open_window  # noqa: E402

DEMO = ROOT / "clients/tenon_cli/demo"
SIDE_BAR_WIDTH = 400
SETTINGS = {
    "workbench.colorTheme": "Default Dark Modern",
    "window.title": "durations",
    "tenon.model": "scripted",
}


def demo_replies() -> list[Reply]:
    replies = json.loads((DEMO / "replies.json").read_text(encoding="utf-8"))["replies"]
    return [
        Reply(reply.get("text", ""), *(Call(one["tool"], one["arguments"]) for one in reply["calls"]))
        for reply in replies
    ]


def widen_side_bar(window: Window) -> None:
    box, mouse = window.page.locator(".part.sidebar").bounding_box(), window.page.mouse
    mouse.move(box["x"] + box["width"], 400)
    mouse.down()
    mouse.move(box["x"] + SIDE_BAR_WIDTH, 400, steps=4)
    mouse.up()
    mouse.move(0, 0)


def main() -> None:
    files = {source.stem: source.read_bytes() for source in (DEMO / "sample-project").glob("*.in")}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with open_window(folder, package(folder), settings=SETTINGS, files=files, size=(1280, 860)) as window:
            window.ready()
            window.service.script(*demo_replies())
            window.say("Read rfc.md and do what it asks.")
            widen_side_bar(window)
            window.chat.get_by_title("Review durations.py").click()
            expect(window.box_button("Accept File")).to_be_visible()
            window.page.mouse.move(0, 0)
            window.page.wait_for_timeout(3000)  # for syntax colours
            window.page.screenshot(path=ROOT / "editors/vscode/media/screenshot.png")


if __name__ == "__main__":
    main()
