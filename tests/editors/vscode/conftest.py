import collections
import contextlib

import pytest
from playwright.sync_api import expect

from support import require
from support.code_server import package
from support.vscode_window import Chat, find_chromium, open_window

# A start takes as much CPU time as several tests, so the modules share this many windows.
_SHARED_WINDOWS = 2
# A module whose `WINDOW` has any other option needs a window of its own.
_RESETTABLE = {"settings", "files", "linked"}
_WINDOWS = pytest.StashKey()


def _options(module):
    return getattr(module, "WINDOW", {})


def _uses_window(item):
    # Other tests have a parameter named `window`, for the model's context.
    return {"window", "vsix"} <= set(item.fixturenames)


def _can_share(module):
    return _options(module).keys() <= _RESETTABLE


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share a window on one worker, and in order."""
    by_module = collections.defaultdict(list)
    for item in items:
        if _uses_window(item):
            by_module[item.module].append(item)
    sizes = {f"window{number}": 0 for number in range(_SHARED_WINDOWS)}
    for module, tests in sorted(by_module.items(), key=lambda pair: -len(pair[1])):
        if _can_share(module):
            group = min(sizes, key=sizes.get)
            sizes[group] += len(tests)
        else:
            group = module.__name__
        for test in tests:
            test.add_marker(pytest.mark.xdist_group(group))


class Windows:
    """Keeps a window open from one module to the next. At most one is open."""

    def __init__(self, vsix, tmp_path_factory):
        self._vsix = vsix
        self._tmp_path_factory = tmp_path_factory
        self._stack = contextlib.ExitStack()
        self._shared = None

    def for_module(self, module):
        options = _options(module)
        if not _can_share(module):
            return self._open(options)
        window = self._shared
        self._shared = None  # If the reset fails, the next module gets a new window.
        if window:
            window.start_over(module.__name__, settings=options.get("settings"), files=options.get("files"))
        else:
            window = self._open(options | {"linked": True})
        self._shared = window
        return window

    def close(self):
        self._shared = None
        self._stack.close()

    def _open(self, options):
        self.close()
        folder = self._tmp_path_factory.mktemp("code")
        window = self._stack.enter_context(open_window(folder, self._vsix, **options))
        window.ready()
        return window


@pytest.fixture(scope="session")
def vsix(tmp_path_factory, worker_id):
    require("code-server")
    find_chromium()
    folder = tmp_path_factory.getbasetemp()
    # Each worker has a folder of its own, inside that of the run.
    return package(folder if worker_id == "master" else folder.parent)


@pytest.fixture(scope="session")
def windows(vsix, tmp_path_factory, request):
    with contextlib.closing(Windows(vsix, tmp_path_factory)) as windows:
        request.config.stash[_WINDOWS] = windows
        yield windows


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Close the window before any other kind of test, since Playwright holds this thread's event loop."""
    windows = item.config.stash.get(_WINDOWS, None)
    if windows and not (nextitem and _uses_window(nextitem)):
        windows.close()


@pytest.fixture(scope="module")
def window(windows, request):
    """One for a whole module. The module's `WINDOW` holds its options."""
    return windows.for_module(request.module)


@pytest.fixture
def code(window):
    """The window, tidied after each test."""
    yield window
    window.service._script.clear()
    complaints, window.service.complaints = window.service.complaints, []
    window.close_editors()
    assert not complaints


@pytest.fixture
def chat(code):
    code.command("Tenon: New Task")
    view = Chat(code)
    expect(view.view.get_by_text("What shall we work on?")).to_be_visible()
    expect(view.input).to_be_focused()
    view.input.fill("")
    return view
