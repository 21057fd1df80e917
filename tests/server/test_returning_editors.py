"""After a kill, terminals wait for the editors that hold unsaved text, and only then."""

import pytest

from tenon.daemon import returning_editors
from tenon.daemon.returning_editors import ReturningEditors
from tenon.ipc import client
from tenon.ipc.address import make_address
from tenon.ipc.hello import Hello


@pytest.mark.parametrize(("left_behind", "unused_counts"), [(0, [0, 1, 2]), (2, [])])
async def test_a_new_server_waits_for_as_many_editors_as_the_last_had(
    tmp_path, monkeypatch, left_behind, unused_counts
):
    monkeypatch.setattr(returning_editors, "_LONGEST_WAIT", 600)
    ReturningEditors(tmp_path / "editors").record(left_behind)
    counts = [0, 1, 2]
    await ReturningEditors(tmp_path / "editors").wait(lambda: counts.pop(0))
    assert counts == unused_counts and not (tmp_path / "editors").exists()


def test_a_script_waits_for_the_next_server_only_after_a_kill(home, monkeypatch):
    answers = iter([None, None, "connection"])
    monkeypatch.setattr(client, "connect", lambda *_: next(answers, None))
    monkeypatch.setattr(client, "_RESTART_WAIT", 600)
    editors_file = make_address().editors_file
    assert client.join_awaiting_restart(Hello("agent")) is None
    editors_file.write_text("1")
    assert client.join_awaiting_restart(Hello("agent")) == "connection"
    monkeypatch.setattr(client, "_RESTART_WAIT", -1)
    assert client.join_awaiting_restart(Hello("agent")) is None and not editors_file.exists()
