import asyncio
import threading

from lsprotocol import types

from support.replies import HttpError, Reply
from support.waiting import eventually

ON = {"enabled": True}


def first_line_end(client, name):
    return types.Position(line=0, character=len(client.text(name).partition("\n")[0]))


async def suggest(client, name="a.py", by_key=False):
    kinds = types.InlineCompletionTriggerKind
    params = types.InlineCompletionParams(
        text_document=client.identifier(name),
        position=first_line_end(client, name),
        context=types.InlineCompletionContext(trigger_kind=kinds.Invoked if by_key else kinds.Automatic),
    )
    result = await client.lsp.text_document_inline_completion_async(params)
    return result.items[0].insert_text if result.items else None


async def test_off_until_enabled_and_then_remembered(client, project, service):
    await client.start()
    client.open("a.py", "area = \n")
    assert await suggest(client) is None and not service.requests
    service.script("width * height", "side ** 2")
    assert await suggest(client, by_key=True) == "width * height"
    assert service.last.body["model"] == "claude-haiku-5-5"

    project.configure(suggest=ON | {"model": "claude-other"})
    assert await suggest(client) == "side ** 2"
    assert service.last.body["model"] == "claude-other"
    client.type("a.py", "= ", "= side")
    assert await suggest(client) == " ** 2"
    client.type("a.py", "side", "si")
    assert await suggest(client) == "de ** 2"
    assert len(service.requests) == 2


async def test_with_the_completion_list_open_the_suggestion_extends_its_item(client, service):
    async def after_item(text):
        span = types.Range(types.Position(0, 5), first_line_end(client, "a.ts"))
        selected = types.SelectedCompletionInfo(span, text)
        context = types.InlineCompletionContext(types.InlineCompletionTriggerKind.Automatic, selected)
        params = types.InlineCompletionParams(context, client.identifier("a.ts"), span.end)
        result = await client.lsp.text_document_inline_completion_async(params)
        assert all(item.range == span for item in result.items)
        return [item.insert_text for item in result.items]

    await client.start(suggest=ON)
    client.open("a.ts", "users.\n", "typescript")
    service.script("filter(isActive)", "(0)", "users.map(nameOf)", "")
    assert await suggest(client, "a.ts") == "filter(isActive)"
    assert await after_item(".filter") == [".filter(isActive)"] and len(service.requests) == 1
    assert await after_item(".at") == [".at(0)"]
    assert "users.at<CURSOR>" in service.last.text
    assert await after_item(".map") == [".map(nameOf)"]
    assert await after_item(".length") == []
    client.type("a.ts", ".", ".at")
    assert await suggest(client, "a.ts") == "(0)" and len(service.requests) == 4


async def test_a_notebook_cell_gets_suggestions_from_the_cells_above(client, project, service):
    def cell(notebook, name):
        return project.uri(notebook).replace("file://", "vscode-notebook-cell://host:80") + f"#{name}"

    project.write(".tenonignore", "private.ipynb\n")
    await client.start(suggest=ON)
    load, notes, plot = (cell("my run.ipynb", name) for name in ("load", "notes", "plot"))
    client.open(plot, "draw = \n")
    client.open(notes, "# Prose\n", "markdown")
    client.open(load, "frame = load()")
    client.lsp.protocol.notify("tenon/editorState", {"cells": [load, notes, plot]})
    service.script("frame.plot()")
    assert await suggest(client, plot) == "frame.plot()"
    assert 'my run.ipynb" language="python">\nframe = load()\n\ndraw = <CURSOR>' in service.last.text

    client.open(cell("private.ipynb", "key"), "key = \n")
    assert await suggest(client, cell("private.ipynb", "key")) is None and len(service.requests) == 1


async def test_tabs_and_edits_are_context_unless_secret(client, project, service):
    project.write("private.py", "token = 'linked-1'\n")
    (project.root / ".env.local").symlink_to("private.py")
    await client.start(suggest=ON)
    client.open(".env", "token = 'hush-1'\n")
    assert await suggest(client, ".env", by_key=True) is None
    client.open(".env.local")
    client.open("run.ipynb", '{"cells": [], "token": "hush-3"}\n')
    client.open("lib.py", "def token(scope): ...\nlimit = 1\n")
    client.open("a.py", "value = token\n")
    client.type(".env", "hush-1", "hush-2")
    client.type("lib.py", "limit = 1", "limit = 2")
    service.script("()", "()")
    await suggest(client)
    assert "token(scope)" in service.last.text and "-limit = 1" in service.last.text
    assert "hush" not in service.last.text and "linked" not in service.last.text

    project.write(".tenonignore", "lib.py\n")
    client.type("a.py", "value", "other")
    await suggest(client)
    assert "other = token" in service.last.text and "limit" not in service.last.text


async def test_typing_on_hangs_up_and_shows_nothing_stale(client, service):
    await client.start(suggest=ON)
    client.open("a.py", "area = \n")
    service.script(Reply("width * height", chunk=2, fault="stall"))
    asked = asyncio.create_task(suggest(client))
    await eventually(lambda: service.requests)
    client.type("a.py", "= ", "= 3")
    assert await asked is None
    await eventually(lambda: service.last.hung_up)


async def test_a_failing_service_is_reported_once_and_left_alone(client, service):
    await client.start(suggest=ON)
    client.open("a.py", "area = \n")
    service.script(HttpError(429, headers={"retry-after": "200"}), HttpError(500), "1")
    assert [await suggest(client), await suggest(client)] == [None, None]
    assert len(service.requests) == 1
    assert [await suggest(client, by_key=True), await suggest(client, by_key=True)] == [None, "1"]
    assert len(client.lsp.messages) == 1 and "limiting requests" in client.shown


async def test_a_missing_key_is_reported_once(client):
    await client.start(suggest=ON | {"api_key_env": "TENON_UNSET"})
    client.open("a.py", "area = \n")
    assert [await suggest(client, by_key=True) for _ in range(3)] == [None] * 3
    assert len(client.lsp.messages) == 1 and "TENON_UNSET" in client.shown


async def test_a_menu_does_not_wait_for_the_model(client, service):
    async def menu():
        params = types.CompletionParams(
            text_document=client.identifier("a.py"), position=first_line_end(client, "a.py")
        )
        return await client.lsp.text_document_completion_async(params)

    await client.start(suggest=ON)
    client.open("a.py", "area = wi\n")
    release = threading.Event()
    service.script(Reply("dth * height", before=release.wait))
    while not service.requests:
        waiting = await menu()
        assert waiting.is_incomplete and not waiting.items
    client.type("a.py", "wi", "wid")
    release.set()
    while not (items := (await menu()).items):
        pass
    edit = items[0].text_edit
    assert (edit.range.start.character, edit.new_text) == (7, "width * height")
    assert len(service.requests) == 1


async def test_a_secret_value_is_hidden_and_its_placeholder_is_never_suggested(client, project, service):
    project.write(".env", "SERVICE_KEY=madeup-4711-value\n")
    await client.start(suggest=ON)
    client.open("a.py", "service_key = \nother = 'madeup-4711-value'\n")
    service.script(lambda request: request.text.partition("other = ")[2].partition("\n")[0])
    assert await suggest(client) is None
    assert service.last.text.count("[secret-") == 1 and "madeup" not in service.last.text


async def test_signatures_come_from_imported_files_that_are_closed_unless_secret(client, project, service):
    project.write(".env", "SERVICE_KEY=madeup-4711-value\n")
    project.write("shapes.py", "def area(width, key='madeup-4711-value'):\n    return the_body\n")
    project.write("private.py", "def volume(hush): ...\n")
    project.write("unrelated.py", "def area(look_alike): ...\n")
    project.write(".tenonignore", "private.py\n")
    await client.start(suggest=ON)
    client.open("a.py", "from shapes import area\nfrom private import volume\nvalue = area\n")
    service.script("()")
    await suggest(client)
    assert "Defined in shapes.py:\ndef area(width, key=" in service.last.text
    assert not any(word in service.last.text for word in ("madeup", "the_body", "hush", "look_alike"))
