import contextlib
import os
import socket
import sysconfig

import pytest
from hypothesis import settings

from support import Driver, FakeEditor, Project, Service
from support.chat_service import ChatService
from support.isolation import isolate, stop_server_of
from tenon.core.lazy_imports import import_lazily
from tenon.workspace.checkpoints import attribution

import_lazily()  # as the `tenon` command does
# `make test` does not activate the environment, whose programs include the language server `ty`.
os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a program or a timer, so one more worker keeps the cores busy."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def dead_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, dead_url):
    home = tmp_path_factory.mktemp("home").resolve()
    isolate(monkeypatch, home, dead_url)
    yield home
    stop_server_of(home)


@pytest.fixture(autouse=True)
def brief_commands(monkeypatch):
    """However busy the machine is, a command in the test's own process counts as too brief for others."""
    monkeypatch.setattr(attribution, "MOMENT", 60 * 10**9)


@pytest.fixture
def slow_commands(brief_commands, monkeypatch):
    """Every command lasts long enough for someone else to have written meanwhile."""
    monkeypatch.setattr(attribution, "MOMENT", 0)


@pytest.fixture
def service(home, monkeypatch):
    service = Service()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", service.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", service.key)
    yield service
    service.close()
    assert not service.complaints


@pytest.fixture
def compatible():
    """A service like OpenAI's."""
    with contextlib.closing(ChatService()) as compatible:
        yield compatible


@pytest.fixture
def project(tmp_path, home, service):
    return Project(tmp_path / "my project", home)


@pytest.fixture
def editor(project):
    return FakeEditor(project.root)


@pytest.fixture(params=["native", "xml"])
def tool_format(request, project):
    """Runs a test once in each format."""
    project.configure(tool_format=request.param)
    return request.param


@pytest.fixture
async def drive(project):
    """Makes `Driver`s on the project. Each is like a separate run of Tenon."""
    drivers = []

    def make(root=None, **options):
        drivers.append(Driver(root or project.root, **options))
        return drivers[-1]

    yield make
    for driver in drivers:
        await driver.agent.close()
