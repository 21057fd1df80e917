"""One `Edit` can change, move and delete files."""

import pytest

from support import call, done
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import ToolError
from tenon.tools.catalogue import TOOLS
from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.tools.proposals import Edit, FileDeletion, FileMove, TextChange
from tenon.workspace.workspace import Workspace

BEFORE = {"a": "a\n", "b": "b\n", "c": "c\n"}


class Args(ToolArguments):
    target: str = "moved"


@pytest.fixture(autouse=True)
def restructure_tool(project, monkeypatch):
    @tool("edit", "Restructure")
    async def restructure(args: Args, context: ToolContext) -> Edit:
        """Change three files."""
        root = project.root
        changes = (
            TextChange(root / "a", "a\n", "A\n", whole=True),
            TextChange(root / "b", "b\n", "B\n", whole=True),
            FileMove(root / "b", root / args.target),
            FileDeletion(root / "c"),
        )
        return Edit(changes)

    monkeypatch.setitem(TOOLS, "restructure", restructure)
    for name, text in BEFORE.items():
        project.write(name, text)


def texts(project):
    return {name: project.read(name) for name in (*BEFORE, "moved", ".env") if project.exists(name)}


async def test_it_is_one_approval_and_one_undo(project, service, drive):
    service.script(call("restructure"), done())
    driver = drive(answers=["approve"])
    await driver.run()
    (approval,) = driver.approvals
    assert approval.title == "Edit a, b; Move b to moved; Delete c"
    assert [hunk.id for file in approval.files + approval.deleted for hunk in file.hunks] == [1, 2, 3]
    assert texts(project) == {"a": "A\n", "moved": "B\n"}
    await driver.agent.undo(None)
    assert texts(project) == BEFORE


async def test_a_rejected_deletion_leaves_the_file(project, service, drive):
    service.script(call("restructure"), done())
    driver = drive(answers=[lambda approval: ApprovalAnswer("approve", hunks=(1, 2))])
    await driver.run()
    assert texts(project) == {"a": "A\n", "moved": "B\n", "c": "c\n"}
    assert "c was not deleted" in service.last.result.text
    assert driver.of("tool_finished")[0].summary.endswith("partly accepted")


@pytest.mark.parametrize("name", ["b", "c", "moved"])
async def test_a_conflict_in_any_change_stops_all_of_them(project, service, drive, name):
    def write_and_approve(approval):
        project.write(name, "the user's\n")
        return "approve"

    service.script(call("restructure"), done())
    await drive(answers=[write_and_approve]).run()
    assert service.last.result.is_error
    assert texts(project) == BEFORE | {name: "the user's\n"}


async def test_a_failure_midway_takes_back_what_was_done(project, service, drive, monkeypatch):
    async def refuse(self, path):
        raise ToolError("Cannot delete c: Permission denied.")

    monkeypatch.setattr(Workspace, "delete", refuse)
    service.script(call("restructure"), done())
    driver = drive(yes=True)
    await driver.run()
    assert "Permission denied. The edit's other changes were taken back." in service.last.result.text
    assert texts(project) == BEFORE
    assert await driver.agent.changes(None) == []
    await driver.agent.undo(None)
    assert texts(project) == BEFORE


async def test_a_path_that_only_the_edit_declares_passes_the_gate(project, service, drive):
    service.script(call("restructure", target=".env"), done())
    await drive(yes=True, attended=False).run()
    assert "Even --yes does not cover that" in service.last.result.text
    assert texts(project) == BEFORE
