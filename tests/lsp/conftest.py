import pytest
import pytest_lsp

from support import TENON
from support.plain_client import PlainClient


@pytest.fixture
async def client(project):
    """A server that has not been initialized yet."""
    lsp = await pytest_lsp.ClientServerConfig(server_command=[TENON, "serve"], server_env=project.env).start()
    yield PlainClient(lsp, project)
    await lsp.shutdown_session()
    await lsp.stop()
