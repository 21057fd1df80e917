"""A VS Code window in Chromium, driven as a user would, with a project and a scripted model."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import TimeoutError as TimedOut
from playwright.sync_api import expect, sync_playwright

from support.code_server import CodeServer
from support.isolation import isolate, stop_server_of
from support.programs import require
from support.project import TENON, Project
from support.replies import done
from support.service import Service
from support.slow_link import SlowLink

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_OWN_VIEW = 'iframe.webview[src*="extensionId=tenon.tenon"]'  # A notebook has a web view too.
_PATIENCE = 60_000  # milliseconds
expect.set_options(timeout=_PATIENCE / 2)


def find_chromium():
    """Return Chromium's path. Its headless shell is preferred, since that needs less CPU time."""
    return shutil.which("chromium-headless-shell") or require("chromium")


class Window:
    def __init__(self, page, server, link, project, service, env):
        self.link = link  # between the browser and code-server, if the window was opened with one
        self.env = env  # for a terminal beside the window
        self.server = server
        self.project = project
        self.service = service
        self._use_page(page)

    def _use_page(self, page):
        self.page = page
        self.keyboard = page.keyboard
        self.chat = page.frame_locator(_OWN_VIEW).frame_locator("#active-frame")
        self.status = page.locator("#tenon\\.tenon\\.tenon\\.status")
        self.task_status = page.locator("#tenon\\.tenon\\.tenon\\.tasks")
        self.toasts = page.locator(".notification-toast")
        self.picker = page.locator(".quick-input-widget")
        self.boxes = page.locator(".review-widget")  # They hold a proposal's new lines and buttons.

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
        self.picker.locator("input").fill(typed)
        self._row(label or typed).click()

    def _row(self, label):
        self.page.mouse.move(0, 0)  # A tooltip could cover the list.
        whole = re.compile(f"^{re.escape(label)}$")
        return self.picker.locator(".monaco-list-row .label-name", has_text=whole).first

    def _search(self, typed, label):
        """Pick from the command center. This tries once, so it fails if anything steals the focus."""
        self.page.locator(".command-center-center").click()  # A web view may swallow a shortcut.
        self.pick(typed, label)

    def command(self, title):
        """By its whole title in the palette, such as "Tenon: Stop"."""
        self._search(f">{title}", title)

    def open(self, name, content=None):
        """Opens a file, with the focus at its start. Use a new name in each test."""
        path = self.project.root / name
        if content is not None:
            self.project.write(name, content)
        self._search(str(path), path.name)
        expect(self.page.locator(f'.monaco-editor.focused[data-uri$="/{path.name}"]')).to_be_visible()

    def open_tab(self, name):
        """Opens a file in whichever editor VS Code chooses for it."""
        path = self.project.root / name
        self._search(str(path), path.name)
        expect(self.page.locator(f'.tab.active[data-resource-name="{path.name}"]')).to_be_visible()

    def say(self, text):
        """Types a message in the chat view and sends it."""
        box = self.chat.locator("textarea").first
        if self.page.locator(_OWN_VIEW).is_visible():
            box.click()
        else:
            self.command("Tenon: Focus on Tenon View")
        expect(box).to_be_focused()
        box.fill(text)
        box.press("Enter")

    def ask(self, *replies):
        """Starts a turn. Gives a function that waits for its end, and gives its requests."""
        before = len(self.service.requests)
        answer = f"Finished {before}."
        self.service.script(*replies, done(answer))
        self.say("Go on")

        def finish():
            expect(self.chat.get_by_text(answer, exact=True)).to_be_visible()
            expect(self.chat.get_by_role("button", name="Stop", exact=True)).to_be_hidden()
            return self.service.requests[before:]

        return finish

    def run(self, *replies):
        return self.ask(*replies)()

    def lines(self, name):
        """As drawn in the file's ordinary editor."""
        editor = self.page.locator(f'.editor-instance > .monaco-editor[data-uri$="/{name}"]')
        rows = editor.locator(".view-lines > :not(.review-widget *)")  # A box can hold a hidden editor.
        drawn = rows.evaluate_all("rows => rows.map(row => [parseInt(row.style.top), row.textContent])")
        return [text.replace("\xa0", " ") for _, text in sorted(drawn)]

    def box_button(self, label):
        """Return the buttons with this label in the boxes of a proposal."""
        return self.boxes.locator("a", has_text=re.compile(rf"^\s*{re.escape(label)}\s*$"))

    def code_action(self, label):
        """Open the menu of code actions at the cursor, and return the row with this label."""
        row = self.page.locator(".action-widget .monaco-list-row", has_text=label)
        for _ in range(6):
            self.keyboard.press("Control+.")
            with contextlib.suppress(TimedOut):
                row.wait_for(timeout=10_000)
                return row
            # VS Code asks for actions by itself after a move or a new diagnostic, which cancels our request.
            self.keyboard.press("Escape")
        raise AssertionError(f"no code action {label!r}")

    def is_unsaved(self, name):
        return self.page.locator(f'.tab.dirty[data-resource-name="{name}"]').count() > 0

    def disk(self, name):
        return (self.project.root / name).read_bytes()

    def reload(self, command="Developer: Reload Window"):
        """Not the browser's own reload, which may lose the newest tabs."""
        with self.page.expect_event("load"):
            self.command(command)
        self.ready()

    def lose_tab(self):
        """Open the project in a new browser tab, while the old one's connection falls silent unannounced.

        The old tab's unsaved text is lost, whether or not VS Code has had the time to back it up.
        """
        old_page = self.page
        self.link.cut()
        page = _new_page(old_page.context.browser, old_page.viewport_size)
        url = old_page.url
        old_page.close()
        shutil.rmtree(self.server.backups, ignore_errors=True)
        page.goto(url, timeout=_PATIENCE)
        self._use_page(page)
        self.ready()

    def in_terminal(self, *arguments):
        """Start `tenon` in the project, as from a terminal beside the window."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            [TENON, *arguments], cwd=self.project.root, env=self.env, text=True, **streams
        )

    def run_in_terminal(self, *arguments):
        """Return the output of a `tenon` command, which must succeed."""
        with self.in_terminal(*arguments) as process:
            try:
                output, _ = process.communicate(timeout=_PATIENCE / 1000)
            finally:
                process.kill()
        assert process.returncode == 0, output
        return output

    def close_editors(self):
        """Unsaved text is thrown away."""
        self.keyboard.press("Escape")
        tabs = self.page.locator(".tabs-container .tab")
        unsaved = self.page.locator(".tabs-container .tab.dirty")
        while before := unsaved.count():
            try:
                unsaved.last.click(timeout=5000)
            except TimedOut:
                if unsaved.count() >= before:
                    raise
                continue  # An undo or a save that was on its way has left the tab clean.
            self.command("View: Revert and Close Editor")
            self.until(lambda: unsaved.count() < before, "a tab to close")
        if tabs.count():
            self.command("View: Close All Editors")
            expect(tabs).to_have_count(0)

    def start_over(self, name, *, settings=None, files=None):
        """Ready a used window for other tests, with a new Tenon and only these settings and files.

        The editors must be closed. `name` must differ from that of the last call.
        """
        self.link.delay = 0
        self.command("Tenon: New Task")
        chat = Chat(self)
        expect(chat.input).to_be_focused()
        chat.input.fill("")
        self.command("Explorer: Focus on Folders View")
        # The data folder holds the key by which a server is found, so the server has to end first.
        stop_server_of(self.project.home)
        self.service.reset()
        self.project.reset()
        _write_files(self.project, files)
        self.server.configure((settings or {}) | {"window.title": name})
        # code-server reads the user's settings again only when it changes one, such as this idle one.
        self.command("Toggle Multi-Cursor Modifier")
        expect(self.page).to_have_title(name)
        old_pids = set(self.server.relay_pids())
        self.command("Tenon: Restart Server")
        self.until(lambda: set(self.server.relay_pids()) - old_pids, "a new Tenon")
        self.ready()
        self.command("Notifications: Clear All Notifications")


class Chat:
    def __init__(self, window):
        self.view = window.chat
        self.input = self.view.get_by_label("Message to Tenon")
        self.log = self.view.get_by_role("log")

    def button(self, name):
        return self.view.get_by_role("button", name=name, exact=True)

    def say(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def finishes(self, text="Done."):
        expect(self.log).to_contain_text(text)
        expect(self.button("Stop")).to_be_hidden()


def _new_page(browser, viewport, scale=1):
    page = browser.new_page(viewport=viewport, device_scale_factor=scale)
    page.set_default_timeout(_PATIENCE / 2)
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def _write_files(project, files):
    for name, content in (files or {}).items():
        project.write(name, content if isinstance(content, str | bytes) else json.dumps(content))


@contextlib.contextmanager
def open_window(folder, vsix, *, files=None, key=True, on_path=True, **options):
    """`files` are in the project from the start. The other options are those of `show_project`."""
    folder = folder.resolve()
    with contextlib.closing(Service()) as service:
        project = Project(folder / "my project", folder / "home")
        _write_files(project, files)
        with pytest.MonkeyPatch.context() as patch:
            isolate(patch, project.home, service.url)
            env = os.environ | {"HOME": str(folder)}
        if not on_path:
            folders = env["PATH"].split(os.pathsep)
            env["PATH"] = os.pathsep.join(one for one in folders if not os.path.exists(f"{one}/tenon"))
        (folder / ".local/bin").mkdir(parents=True)  # where pipx puts it
        (folder / ".local/bin/tenon").symlink_to(TENON)
        env |= {"ANTHROPIC_API_KEY": service.key} if key else {}
        with show_project(folder, vsix, project, service, env, **options) as window:
            yield window


@contextlib.contextmanager
def show_project(
    folder,
    vsix,
    project,
    service,
    env,
    *,
    settings=None,
    workspace=None,
    trusted=True,
    linked=False,
    size=(1280, 800),
    scale=1,
):
    """`settings` are VS Code's user settings. A `linked` window has a `SlowLink`, with no delay at first.

    The window opens the project, or the file in it that `workspace` names.
    """
    chromium = find_chromium()
    with contextlib.ExitStack() as stack:
        stack.callback(stop_server_of, project.home)
        server = CodeServer(folder / "code", vsix, env, settings or {}, trusted=trusted)
        stack.callback(server.close)
        link = (
            stack.enter_context(contextlib.closing(SlowLink(urlsplit(server.url).port))) if linked else None
        )
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=chromium, args=_OFFLINE
        )
        stack.callback(browser.close)
        page = _new_page(browser, {"width": size[0], "height": size[1]}, scale)
        opened = {"workspace": project.root / workspace} if workspace else {"folder": project.root}
        page.goto(f"{(link or server).url}/?{urlencode(opened)}", timeout=_PATIENCE)
        yield Window(page, server, link, project, service, env)
