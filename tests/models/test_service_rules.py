"""Other tests rely on the scripted service to refuse what the real one would."""

import copy

from support import Request, Think, call, done
from support.rules import objections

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
