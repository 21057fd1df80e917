"""Other tests rely on the scripted service to refuse what the real one would."""

import copy

import pytest

from support import Reply, Request, Think, call, done
from support.rules import objections
from support.sdk_types import event_errors, request_errors

DAMAGE = [
    ("altered", lambda body: body["system"][0].update(text="Another prompt.")),
    ("altered", lambda body: body["messages"][1]["content"][0].update(thinking="Other thoughts.")),
    ("answers", lambda body: body["messages"][2]["content"][0].update(tool_use_id="orphan")),
    ("come first", lambda body: body["messages"][2]["content"].insert(0, {"type": "text", "text": "Hi."})),
    ("blank", lambda body: body["messages"][2]["content"].append({"type": "text", "text": " "})),
    ("end with the assistant", lambda body: body["messages"].pop()),
    ("at most 4", lambda body: [tool.update(cache_control={}) for tool in body["tools"]]),
    ("temperature", lambda body: body.update(temperature=0)),
]


async def test_a_damaged_request_is_refused(service, drive):
    service.script([Think("Hm."), call("list_files", path=".")], done())
    await drive().run()
    for objection, damage in DAMAGE:
        body = copy.deepcopy(service.last.body)
        damage(body)
        assert objection in " ".join(objections(Request(body, {})))


async def test_the_sdks_types_catch_a_wrong_request(service, compatible, drive):
    service.script("Hello.")
    await drive().run()
    sent = {"messages": service.last.body}
    for api in ("chat", "responses"):
        compatible.script(Reply("Hello."))
        await drive(provider="openai", base_url=compatible.url, model="m", api=api).run()
        sent[api] = compatible.bodies[-1]
    for wire, body in sent.items():
        history = "input" if wire == "responses" else "messages"
        assert not list(request_errors(wire, body))
        for wrong in (
            {"max_token": 1},
            {"stream": "yes"},
            {history: [{"role": "user", "content": [{"type": "text", "txt": "Hi."}]}]},
            {"tools": [body["tools"][0] | {"colour": "red"}]},
        ):
            assert list(request_errors(wire, body | wrong)), (wire, wrong)


@pytest.mark.parametrize("wire", ["messages", "chat", "responses"])
def test_the_sdks_types_catch_a_wrong_event(wire):
    assert list(event_errors(wire, [{"type": "message_delta", "choices": [{"index": 0}]}]))
