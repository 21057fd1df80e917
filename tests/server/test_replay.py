"""What `tenon serve` would tell a new server."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenon_cli.relay.lsp import LspDialect

URI = "file:///p/a.py"
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
PIECES = st.lists(st.sampled_from(["a", "é", "😀", "\n", "\r\n", "\x0c", "\u2028"]), max_size=6)


def begin(encoding="utf-16", **params):
    dialect = LspDialect(lambda message: None)
    params["capabilities"] = {"experimental": {"tenon": {"version": 1}}}
    dialect.note_from_editor({"id": 1, "method": "initialize", "params": params})
    dialect.note_from_server({"id": 1, "result": {"capabilities": {"positionEncoding": encoding}}})
    notify(dialect, "initialized")
    return dialect


def notify(dialect, method, **params):
    dialect.note_from_editor({"method": method, "params": params})


def open_document(dialect, text, uri=URI):
    item = {"uri": uri, "languageId": "python", "version": 1, "text": text}
    notify(dialect, "textDocument/didOpen", textDocument=item)


def change(dialect, version, **fields):
    identifier = {"uri": URI, "version": version}
    notify(dialect, "textDocument/didChange", textDocument=identifier, contentChanges=[fields])


def replayed(dialect, method):
    return [message["params"] for message in dialect.replay() if message["method"] == method]


@pytest.mark.parametrize("encoding", CODECS)
@given(pieces=PIECES, edits=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3), PIECES), max_size=6))
def test_a_document_is_replayed_with_its_current_text_and_version(encoding, pieces, edits):
    codec, unit_size = CODECS[encoding]

    def position(index):
        *lines, last_line = "".join(pieces[:index]).split("\n")
        return {"line": len(lines), "character": len(last_line.encode(codec)) // unit_size}

    dialect = begin(encoding)
    open_document(dialect, "".join(pieces))
    for version, (start, length, new) in zip(itertools.count(2), edits):
        span = {"start": position(start), "end": position(start + length)}
        change(dialect, version, range=span, text="".join(new))
        pieces = pieces[:start] + new + pieces[start + length :]
    (opening,) = replayed(dialect, "textDocument/didOpen")
    assert opening["textDocument"]["text"] == "".join(pieces)
    assert opening["textDocument"]["version"] == len(edits) + 1


def test_a_document_stays_unsaved_until_the_plugin_says_otherwise():
    dialect = begin()
    open_document(dialect, "old")
    notify(dialect, "tenon/editorState", openTabs=[URI], unsaved=[])
    change(dialect, 2, text="new")
    notify(dialect, "textDocument/didSave", textDocument={"uri": URI})
    assert replayed(dialect, "tenon/editorState") == [{"openTabs": [URI], "unsaved": [URI]}]
    assert not replayed(dialect, "textDocument/didSave")
    notify(dialect, "tenon/editorState", unsaved=[])
    assert not dialect.holds_unsaved_text()


def test_only_the_outcome_of_a_long_session_is_replayed():
    first, second = ({"uri": f"file:///{name}", "name": name} for name in ("first", "second"))
    dialect = begin(workspaceFolders=[first])
    notify(dialect, "workspace/didChangeWorkspaceFolders", event={"added": [second], "removed": [first]})
    for number in range(3):
        uri = f"file:///{number}"
        open_document(dialect, "", uri)
        notify(dialect, "tenon/diagnostics", uri=uri, diagnostics=[])
        notify(dialect, "textDocument/didClose", textDocument={"uri": uri})
        notify(dialect, "tenon/keys", keys=[number])
        notify(dialect, "workspace/didChangeConfiguration", settings={"tenon": number})
        notify(dialect, "textDocument/didChange", malformed=True)
    assert replayed(dialect, "initialize")[0]["workspaceFolders"] == [second]
    assert [(message["method"], message["params"]) for message in dialect.replay()[1:]] == [
        ("tenon/editorState", {"unsaved": []}),
        ("tenon/keys", {"keys": [2]}),
        ("initialized", {}),
        ("workspace/didChangeConfiguration", {"settings": {"tenon": 2}}),
    ]
