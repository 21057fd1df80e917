import asyncio
import threading

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from support import Reply, done, edit, eventually
from support.text_editor import apply_edits

AREA = "def area(width):\n    total = width\n    return total\n"


async def offers(client, name="a.py", line=0, **more):
    params = {"textDocument": {"uri": client.uri(name)}, "position": {"line": line, "character": 0}}
    return (await client.lsp.protocol.send_request_async("tenon/nextEdit", params | more)).edits


def applied(client, offer):
    span = types.Range(
        *(types.Position(end.line, end.character) for end in (offer.range.start, offer.range.end))
    )
    return apply_edits(client.texts[offer.textDocument.uri], [types.TextEdit(span, offer.text)])[0]


async def test_a_repeat_needs_no_model_shows_only_when_asked_and_can_be_dismissed(client, project, service):
    await client.start()
    client.open("b.py", "x = '😀', count\r\n")
    client.open(".env", "count=1\n")
    client.open("a.py", "count = 1\nprint(count)\n")
    client.type("a.py", "count =", "counter =")
    assert not await offers(client, automatic=True)
    (offer,) = await offers(client)
    assert (offer.text, offer.textDocument.version) == ("counter", 2)
    project.configure(suggest={"enabled": True})
    client.lsp.protocol.notify("tenon/dismissEdit", {"id": offer.id})
    (offer,) = await offers(client, automatic=True)
    assert applied(client, offer) == "x = '😀', counter\r\n"
    client.lsp.protocol.notify("tenon/dismissEdit", {"id": offer.id})
    assert not await offers(client) and not service.requests
    with pytest.raises(JsonRpcException, match="needs `textDocument`"):
        await client.lsp.protocol.send_request_async("tenon/nextEdit", {})


async def test_a_plain_editor_gets_a_code_action_for_one_version(client):
    await client.start()
    client.open("a.py", "count = 1\nprint(count)\n")
    client.type("a.py", "count =", "items =")
    (change,) = (await client.actions("a.py"))["Tenon: next edit, line 2: print(items)"].edit.document_changes
    assert change.text_document.version == 2
    assert apply_edits(client.text("a.py"), change.edits)[0] == "items = 1\nprint(items)\n"


async def test_the_agents_edit_is_no_example(client, project, service):
    project.write("a.py", "count = 1\nprint(count)\n")
    await client.start(approve={"edits": True})
    client.open("a.py")
    service.script(edit("a.py", "count = 1", "items = 1"), done())
    await client.task()
    assert "items" in client.text("a.py") and not await offers(client)


async def test_the_model_is_asked_once_and_sees_no_secret(client, service):
    await client.start(suggest={"next_edit": True})
    client.open(".env", "width=hush\n")
    client.type(".env", "hush", "hush + 1")
    client.open("a.py", AREA)
    client.type("a.py", "(width)", "(width, height)")
    better = client.text("a.py").replace("= width", "= width * height")
    service.script(better)
    assert not await offers(client, ".env")
    (offer,) = await offers(client)
    assert applied(client, offer) == better
    assert "+def area(width, height):" in service.last.text and "hush" not in service.last.text
    client.lsp.protocol.notify("tenon/dismissEdit", {"id": offer.id})
    assert not await offers(client) and len(service.requests) == 1


async def test_typing_cancels_the_request_and_a_cut_reply_is_dropped(client, service):
    await client.start(suggest={"next_edit": True})
    client.open("a.py", AREA)
    client.type("a.py", "(width)", "(width, h)")
    release = threading.Event()
    better = AREA.replace("= width", "= width * height").replace("(width)", "(width, height)")
    service.script(Reply(better, before=release.wait), Reply(better, stop="max_tokens"))
    asking = asyncio.create_task(offers(client))
    await eventually(lambda: service.requests, "the request")
    client.type("a.py", ", h)", ", height)")
    assert not await asking
    release.set()
    assert not await offers(client) and len(service.requests) == 2


async def test_an_edit_beside_a_secret_value_keeps_it(client, project, service):
    project.write(".env", "SERVICE_KEY=madeup-4711-value\n")
    await client.start(suggest={"next_edit": True})
    client.open("a.py", AREA.replace("    return", "    log('madeup-4711-value')\n    return"))
    client.type("a.py", "(width)", "(width, height)")

    def rewrite(request):
        window = request.text.partition("<window>\n")[2].partition("</window>")[0]
        return window.replace("= width", "= width * height")

    service.script(rewrite)
    (offer,) = await offers(client)
    assert applied(client, offer) == client.text("a.py").replace("= width", "= width * height")
    assert "madeup" not in service.last.text


async def test_a_rename_goes_on_in_closed_files_that_are_not_secret(client, project):
    importer = "from a import area\nprint(area(1))\n"
    for name in ("a_private.py", "b 文.py"):
        project.write(name, importer)
    project.write(".tenonignore", "a_private.py\n")
    await client.start()
    client.open("a.py", AREA)
    client.type("a.py", "def area", "def size")
    (offer,) = await offers(client)
    assert (offer.textDocument.uri, offer.textDocument.version) == (client.uri("b 文.py"), None)
    action = (await client.actions("a.py"))["Tenon: next edit, line 1 of b 文.py: from a import size"]
    assert apply_edits(importer, action.edit.changes[client.uri("b 文.py")])[0].startswith(
        "from a import size"
    )
    client.open("b 文.py")
    (offer,) = await offers(client)
    assert offer.textDocument.version == 1
    client.type("b 文.py", "import area", "import size")
    (offer,) = await offers(client, "b 文.py")
    assert applied(client, offer) == "from a import size\nprint(size(1))\n"


async def test_a_caller_that_needs_an_argument_is_offered_as_a_jump(client):
    await client.start()
    client.open("a.py", AREA + "print('😀', area(1))\n")
    client.type("a.py", "(width)", "(width, height)")
    (offer,) = await offers(client)
    assert (offer.note, offer.text, offer.range.start) == ("area needs height", "", offer.range.end)
    assert applied(client, offer._replace(text="|")).endswith("area(1|))\n")


async def test_a_call_is_not_reordered_again_once_its_file_is_closed(client, project):
    await client.start()
    client.open("b.py", "from a import area\narea(1, 2)\n")
    client.open("a.py", "def area(w, h): ...\n")
    client.type("a.py", "w, h", "h, w")
    (offer,) = await offers(client)
    project.write("b.py", applied(client, offer))
    client.lsp.text_document_did_close(
        types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(client.uri("b.py")))
    )
    assert not await offers(client)
