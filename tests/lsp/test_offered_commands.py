"""The server names its commands apart from their handlers, so that it can start without importing those."""

from tenon.lsp import features
from tenon.lsp.handlers import commands, queries


def test_every_handler_is_offered_to_editors():
    assert set(features.COMMANDS) == set(commands.HANDLERS)
    assert set(features.QUERIES) == set(queries.HANDLERS)
