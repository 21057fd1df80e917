import pytest
from playwright.sync_api import expect

from support import require
from support.code_server import package
from support.vscode_window import Chat, open_window


@pytest.fixture(scope="session")
def vsix(tmp_path_factory):
    require("code-server")
    return package(tmp_path_factory.mktemp("vsix"))


@pytest.fixture(scope="module")
def window(vsix, tmp_path_factory, request):
    """One for a whole module, since a start takes many seconds. The module's `WINDOW` holds its options."""
    with open_window(
        tmp_path_factory.mktemp("code"), vsix, **getattr(request.module, "WINDOW", {})
    ) as opened:
        opened.ready()
        yield opened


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
