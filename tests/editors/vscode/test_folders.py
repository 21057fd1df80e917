"""A window with several folders, and then with none."""

from support import call, edit

WINDOW = {
    "settings": {"tenon.autoApprove": ["read", "edit"]},
    "workspace": "both.code-workspace",
    "files": {
        "both.code-workspace": {"folders": [{"path": "left"}, {"path": "right"}]},
        "left/same.txt": "left\n",
        "right/same.txt": "right\n",
    },
}


def test_a_task_starts_in_the_folder_of_the_visible_file_and_reaches_the_others(code):
    code.open("right/same.txt")
    left = str(code.project.root / "left/same.txt")
    code.run(edit("same.txt", "right", "R"), edit(left, "left", "L"))
    assert (code.disk("left/same.txt"), code.disk("right/same.txt")) == (b"L\n", b"R\n")


def test_without_a_folder_a_task_works_beside_the_visible_file(code):
    code.reload("Workspaces: Close Workspace")
    code.project.write("loose/beside.txt", "beside\n")
    code.open("loose/alone.txt", "alone\n")
    listed = code.run(edit("alone.txt", "alone", "edited"), call("list_files", path="."))[-1]
    assert code.disk("loose/alone.txt") == b"edited\n"
    assert "beside.txt" in listed.result.text
