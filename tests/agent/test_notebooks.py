import json

import pytest

from support import block, call, done, edit
from tenon.core.approvals import ApprovalAnswer

PICTURE = {"output_type": "display_data", "data": {"image/png": "QUJD" * 999}}
CELLS = [
    {"cell_type": "markdown", "id": "m", "metadata": {}, "source": "# Title\n[Output]"},
    {
        "cell_type": "code",
        "execution_count": 3,
        "id": "c",
        "metadata": {"tags": ["é"]},
        "outputs": [{"output_type": "stream", "text": ["drawn\n"]}, PICTURE],
        "source": ["x = 1\n", "plot(x)"],
    },
]


def notebook(cells=CELLS, **layout):
    whole = {"cells": cells, "metadata": {"kernel": "old"}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, **{"indent": 1, "ensure_ascii": False} | layout) + "\n"


@pytest.fixture
def after(project, service, drive):
    async def after(*calls, text=None):
        project.write("a.ipynb", text or notebook())
        service.script(call("read_file", path="a.ipynb"), *calls, done())
        await drive(yes=True).run()
        return json.loads(project.read("a.ipynb"))["cells"]

    return after


@pytest.mark.parametrize(
    "layout", [{}, {"indent": 4, "ensure_ascii": True}, {"indent": None}, {"indent": "\t"}]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_an_edit_changes_only_its_cells_source(project, service, after, layout, line_end):
    await after(
        edit("a.ipynb", "plot(x)", 'plot("é")\nshow()'), text=notebook(**layout).replace("\n", line_end)
    )
    assert "x = 1\nplot(x)\n[Output]\ndrawn" in service.requests[1].result.text
    assert "QUJD" not in service.last.text
    cells = [CELLS[0], CELLS[1] | {"source": ["x = 1\n", 'plot("é")\n', "show()"]}]
    assert project.read("a.ipynb") == notebook(cells, **layout).replace("\n", line_end)


async def test_a_cell_is_added_even_under_a_number_that_is_taken(project, after):
    first, new, last = await after(
        edit("a.ipynb", "[Cell 2, code]", "[Cell 2, code]\nimport os\n[Cell 3, code]")
    )
    assert [first, last] == CELLS and new["source"] == ["import os"] and new["outputs"] == [] and new["id"]
    assert project.read("a.ipynb") == notebook([first, new, last])


async def test_a_cell_is_deleted(after):
    assert await after(edit("a.ipynb", "[Cell 1, markdown]\n# Title\n\\[Output]", "")) == CELLS[1:]


async def test_a_cell_that_changes_its_kind_keeps_its_id(after):
    cell, _ = await after(edit("a.ipynb", "[Cell 1, markdown]", "[Cell 1, code]"))
    assert (cell["id"], cell["source"], cell["outputs"]) == ("m", ["# Title\n", "[Output]"], [])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("drawn", "drawn\nmore_code()", "outputs cannot be edited"),
        ("[Cell 1, markdown]", "stray", "needs a heading"),
        ('"kernel": "old"', '"kernel": old', "no longer open"),
    ],
)
async def test_an_edit_that_would_break_it_or_be_lost_is_refused(service, after, old, new, said):
    assert await after(edit("a.ipynb", old, new)) == CELLS
    assert said in service.last.result.text


async def test_its_metadata_is_edited_as_json_but_the_unseen_json_is_not_rewritten(project, after):
    rewrite = call("write_to_file", path="a.ipynb", content=notebook([]))
    assert await after(rewrite, edit("a.ipynb", '"kernel": "old"', '"kernel": "new"')) == CELLS
    assert '"kernel": "new"' in project.read("a.ipynb")


@pytest.mark.parametrize(("end_line", "cells_left"), [(2, 2), (-1, 1)])
async def test_it_is_rewritten_after_an_edit_only_if_it_was_read_whole(
    project, service, drive, end_line, cells_left
):
    project.write("a.ipynb", notebook())
    service.script(
        call("read_file", path="a.ipynb", end_line=end_line),
        edit("a.ipynb", "# Title", "# Name"),
        call("write_to_file", path="a.ipynb", content="[Cell, markdown]\n# Name\n"),
        done(),
    )
    await drive(yes=True).run()
    assert len(json.loads(project.read("a.ipynb"))["cells"]) == cells_left


async def test_a_new_notebook_is_written_as_cells(project, service, drive):
    service.script(
        call("write_to_file", path="n.ipynb", content="[Cell, markdown]\n# Hi\n[Cell, code]\n1\n"), done()
    )
    await drive(yes=True).run()
    assert [cell["source"] for cell in json.loads(project.read("n.ipynb"))["cells"]] == [["# Hi"], ["1"]]


@pytest.mark.parametrize("hunk", [1, 2])
async def test_no_choice_of_hunks_leaves_a_broken_notebook(project, service, drive, hunk):
    project.write("a.ipynb", notebook())
    diff = block("x = 1\nplot(x)", "plot(x)\ny = 2") + block(
        "[Cell 1, markdown]", "[Cell, raw]\nz\n[Cell 1, markdown]"
    )
    service.script(call("replace_in_file", path="a.ipynb", diff=diff), done())
    driver = drive(answers=[ApprovalAnswer("approve", hunks=(hunk,))])
    await driver.run()
    assert len(driver.approvals[0].files[0].hunks) > 1 and json.loads(project.read("a.ipynb"))["cells"]
