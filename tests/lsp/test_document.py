from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types

from support.text_editor import apply_edits, splice
from tenon.lsp.buffers.document import BufferDocument

TEXT = st.lists(
    st.sampled_from(["a", "b", "é", "中", "😀", "\n", "\r\n", "\r", "\f", "\u2028"]), max_size=14
).map("".join)
ENCODING = st.sampled_from(["utf-8", "utf-16", "utf-32"])


def opened(text, encoding="utf-16", **options):
    item = types.TextDocumentItem(uri="file:///a", language_id="text", version=1, text=text)
    return BufferDocument(item, Path("/a"), encoding, **options)


@given(TEXT, ENCODING, st.data())
def test_the_copy_follows_any_typing(text, encoding, data):
    document = opened(text, encoding)
    for _ in range(4):
        places = st.sampled_from(
            [at for at in range(len(text) + 1) if text[max(at - 1, 0) : at + 1] != "\r\n"]
        )
        start, end = sorted((data.draw(places), data.draw(places)))
        text, change = splice(text, start, end, data.draw(TEXT), encoding)
        document.change(change)
        assert document.text == text


@given(TEXT, TEXT, ENCODING)
def test_the_edits_turn_one_text_into_the_other(old, new, encoding):
    assert apply_edits(old, opened(old, encoding).edits_to(old, new), encoding)[0] == new


def test_edits_leave_out_what_did_not_change():
    old = "one = 1\ntwo = 2\nthree = 3\n"
    edits = opened(old).edits_to(old, "one = 5\ntwo = 6\nthree = 3\n")
    assert [(edit.range.start.line, edit.range.start.character, edit.new_text) for edit in edits] == [
        (0, 6, "5"),
        (1, 6, "6"),
    ]


def test_for_neovim_a_lone_cr_is_part_of_its_line():
    (edit,) = opened("a\rb\nc\n", cr_is_text=True).edits_to("a\rb\nc\n", "a\rb\nd\n")
    assert edit.range.start == types.Position(line=1, character=0)


@given(TEXT, TEXT, st.booleans(), st.data())
def test_a_change_tells_which_lines_it_touched(old, typed, whole, data):
    document = opened(old)
    lines = document.lines()
    places = st.sampled_from([at for at in range(len(old) + 1) if old[max(at - 1, 0) : at + 1] != "\r\n"])
    new, change = splice(old, *sorted((data.draw(places), data.draw(places))), typed)
    edit = document.change(types.TextDocumentContentChangeWholeDocument(new) if whole else change)
    assert tuple(lines[edit.line : edit.line + len(edit.old)]) == edit.old
    assert "".join([*lines[: edit.line], *edit.new, *lines[edit.line + len(edit.old) :]]) == new
    assert apply_edits(old, [opened(old).text_edit(edit)])[0] == new
