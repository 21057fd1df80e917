from pathlib import Path

import pytest

from tenon.core.findings import Finding
from tenon.text.findings import followed, line_hashes, remarks_in

FILES = ("a.py", "src/my 说明.py", "pkg/__init__.py", "app/[id]/(x).ts")


def remarks(answer):
    found = remarks_in(answer, lambda name: Path(name) if name in FILES else None)
    return [(remark.path.as_posix(), remark.start + 1, remark.end, remark.message) for remark in found]


@pytest.mark.parametrize(
    "form",
    [
        "{}:2: Wrong.",
        "1. {}:2:7: Wrong.\n\nI also looked at a.py:9.",
        "I found this:\n\n- `{}:2` — Wrong.",
        "## Findings\n\n1) **{}:2** - Wrong.",
        "**1. `{}`, line 2: Wrong.**",
        "1. {} (line 2): Wrong.",
        "* [{}#L2](elsewhere): Wrong.",
    ],
)
def test_a_place_is_read_in_the_usual_forms(form):
    for name in FILES:
        assert remarks(form.format(name)) == [(name, 2, 2, "Wrong.")]


def test_an_item_has_its_details_and_its_first_place():
    answer = (
        "### 1. Lost data\n\n- File: a.py:3-5\n- Called from pkg/__init__.py:1\n\n```\na.py:8: output\n```\n"
        "2. gone.py:1: No such file.\n3. The loop in a.py:7 never ends.\n   Add a bound.\n"
    )
    first, second = remarks(answer)
    assert first[:3] == ("a.py", 3, 5)
    assert first[3].startswith("Lost data")
    assert "a.py:8: output" in first[3]
    assert second == ("a.py", 7, 7, "The loop in a.py:7 never ends.\n   Add a bound.")


def test_a_place_that_was_only_looked_at_is_no_finding():
    for answer in ("Nothing is wrong. I read a.py:1-20.", "## Checked\nAll of a.py:1-20.", "- a.py:1"):
        assert remarks(answer) == []


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("new\none\ntwo\nthree\n", 2),
        ("\ufeffONE\r\ntwo\r\nTHREE", 1),
        ("two", 0),
        ("one\ntwo!\nthree\n", None),
        ("one\nthree\n", None),
    ],
)
def test_a_finding_follows_its_line_until_that_changes(text, start):
    finding = Finding("", "", Path(), 1, 2, "", line_hashes("one\ntwo\nthree\n"))
    moved = followed(finding, line_hashes(text))
    assert (moved and moved.start) == start
