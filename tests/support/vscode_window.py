"""A VS Code window in Chromium, driven as a user would, with a project and a scripted model."""

import contextlib
import json
import os
import re
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from support.code_server import CodeServer
from support.programs import require
from support.project import TENON, Project
from support.service import Service

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PATIENCE = 60_000  # milliseconds
expect.set_options(timeout=_PATIENCE / 2)


class Window:
    def __init__(self, page, server, project, service):
        self.page, self.server, self.project, self.service = page, server, project, service
        self.keyboard = page.keyboard
        self.chat = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.status = page.locator("#tenon\\.tenon\\.tenon\\.status")
        self.toasts = page.locator(".notification-toast")
        self.picker = page.locator(".quick-input-widget")

    def ready(self):
        expect(self.status).to_contain_text("Tenon suggestions", timeout=_PATIENCE)

    def until(self, condition, what="the condition"):
        """`wait_for`, with the browser's messages still being handled."""
        for _ in range(_PATIENCE // 100):
            if value := condition():
                return value
            self.page.wait_for_timeout(50)
        raise AssertionError(f"gave up waiting for {what}")

    def pick(self, typed, label=None):
        """In the quick pick that is open."""
        self.page.mouse.move(0, 0)  # A tooltip could cover the list.
        self.picker.locator("input").fill(typed)
        label = re.compile(f"^{re.escape(label or typed)}$")
        self.picker.locator(".monaco-list-row .label-name", has_text=label).first.click()

    def command(self, title):
        """By its whole title in the palette, such as "Tenon: Cancel"."""
        self.page.locator(".command-center-center").click()  # A web view may swallow a shortcut.
        self.pick(f">{title}", title)

    def open(self, name, content=None):
        """Opens a file, with the focus at its start. Use a new name in each test."""
        path = self.project.root / name
        if content is not None:
            self.project.write(name, content)
        self.page.locator(".command-center-center").click()
        self.pick(str(path), path.name)
        expect(self.page.locator(f'.monaco-editor.focused[data-uri$="/{path.name}"]')).to_be_visible()

    def say(self, text):
        """Types a message in the chat view and sends it."""
        self.command("Tenon: Focus on Tenon View")
        self.chat.locator("textarea").first.fill(text)
        self.chat.locator("textarea").first.press("Enter")

    def lines(self, name):
        """As drawn in the file's ordinary editor."""
        rows = self.page.locator(f'.editor-instance > .monaco-editor[data-uri$="/{name}"] .view-lines > *')
        drawn = rows.evaluate_all("rows => rows.map(row => [parseInt(row.style.top), row.textContent])")
        return [text.replace("\xa0", " ") for _, text in sorted(drawn)]

    def is_unsaved(self, name):
        return self.page.locator(f'.tab.dirty[data-resource-name="{name}"]').count() > 0

    def disk(self, name):
        return (self.project.root / name).read_bytes()

    def reload(self):
        self.page.reload()
        self.ready()

    def close_editors(self):
        """Unsaved text is thrown away."""
        self.keyboard.press("Escape")
        tabs = self.page.locator(".tabs-container .tab")
        while before := tabs.count():
            tabs.last.click()
            self.command("View: Revert and Close Editor")
            self.until(lambda: tabs.count() < before, "a tab to close")


@contextlib.contextmanager
def open_window(
    folder, vsix, *, settings=None, files=None, trusted=True, key=True, size=(1280, 800), scale=1
):
    """`settings` are VS Code's user settings; `files` are in the project from the start."""
    chromium, folder = require("chromium"), folder.resolve()
    with contextlib.ExitStack() as stack:
        service = stack.enter_context(contextlib.closing(Service()))
        project = Project(folder / "my project", folder / "home")
        for name, content in (files or {}).items():
            project.write(name, content if isinstance(content, str | bytes) else json.dumps(content))
        foreign = ("ANTHROPIC_", "OPENAI_", "TENON_", "GIT_", "VSCODE_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        env |= {"TENON_HOME": str(project.home), "ANTHROPIC_BASE_URL": service.url, "no_proxy": "127.0.0.1"}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "HOME": str(folder)}
        (folder / ".local/bin").mkdir(parents=True)  # where pipx puts it
        (folder / ".local/bin/tenon").symlink_to(TENON)
        env |= {"ANTHROPIC_API_KEY": service.key} if key else {}
        server = CodeServer(folder / "code", vsix, env, settings or {}, trusted=trusted)
        stack.callback(server.close)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=chromium, args=_OFFLINE
        )
        stack.callback(browser.close)
        page = browser.new_page(viewport={"width": size[0], "height": size[1]}, device_scale_factor=scale)
        page.set_default_timeout(_PATIENCE / 2)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{server.url}/?{urlencode({'folder': project.root})}", timeout=_PATIENCE)
        yield Window(page, server, project, service)
