"""The findings of /review, as an editor with no plugin shows them."""

from pathlib import Path

from lsprotocol import types

from support import done, edit, eventually
from tenon.agent.code_review.findings import stored_findings
from tenon.config.directories import project_dir
from tenon.task.history import TaskHistory


async def test_findings_follow_their_lines_beside_an_approval(client, project, service, drive):
    project.write("a.py", "one\r\ntwo\r\nthree\r\nfour\r\n")
    project.write("src/b c.py", "five\n")
    project.write(".env", "six\n")
    review = "1. a.py:2: Two.\n2. a.py:3: Three.\n3. a.py:4: Four.\n"
    review += "4. b c.py:1: Five.\n5. a.py:99: Far.\n6. .env:1: Six."
    service.script(review, edit("a.py", "three", "3"), done(), "Nothing is wrong.")
    # The review runs in another process, before the editor has started.
    assert (await drive().run("/review")).answer == review
    await client.start()

    def marks(name, source="Tenon review"):
        published = client.lsp.diagnostics.get(client.uri(name), ())
        return [(mark.range.start.line, mark.message) for mark in published if mark.source == source]

    async def action(line, title):
        position = types.Position(line=line, character=1)
        actions = await client.actions("a.py", types.Range(position, position), client.lsp.diagnostics[uri])
        assert not any(title.startswith("Tenon: fix") for title in actions)
        return actions[title]

    uri = client.uri("a.py")
    await eventually(lambda: marks("src/b c.py") == [(0, "Five.")] and len(marks("a.py")) == 3)
    assert not marks(".env")
    client.open("a.py")
    client.type("a.py", "one", "zero\r\none")
    await eventually(lambda: marks("a.py") == [(2, "Two."), (3, "Three."), (4, "Four.")])
    await client.choose(await action(2, 'Tenon: Dismiss "Two."'))
    client.type("a.py", "four", "4")
    await eventually(lambda: marks("a.py") == [(3, "Three.")] and len(stored_findings(project.root)) == 2)

    client.pick = lambda dialog: None
    task_id = (await client.choose(await action(3, 'Tenon: Fix "Three."')))["taskId"]
    await eventually(lambda: marks("a.py", "Tenon"))
    assert marks("a.py") == [(3, "Three.")]
    assert "a.py:4: Three." in service.last.text
    actions = await client.actions("a.py")
    await client.choose(next(action for title, action in actions.items() if title.startswith("Approve:")))
    await client.until_ended()
    await eventually(lambda: not client.lsp.diagnostics[uri])

    await client.task("/review", taskId=task_id)
    await eventually(lambda: not marks("src/b c.py"))


def test_the_first_stored_format_is_read(project):
    log = TaskHistory(project.root).log("20260102-030405-abcd")
    log.parent.mkdir(parents=True)
    sample = Path(__file__).parents[1] / "fixtures/findings-v1.json"
    (project_dir(project.root) / "findings.json").write_bytes(sample.read_bytes())
    assert stored_findings(project.root) == []
    log.touch()
    (finding,) = stored_findings(project.root)
    assert (finding.path.name, finding.start, finding.message) == ("a.py", 1, "Off by one.")
