"""One task through all that a service may object to, against each service's rules."""

import base64
import copy
import json
import threading

import pytest

from support import Reply, Think, call, done, eventually
from support.images import picture
from support.service_rules import RULES, WINDOW, rules_of, within

PADDING = {"role": "user", "content": "word " * WINDOW}
# For each rule, what makes an accepted request break it.
DAMAGE = {
    "tools need responses": lambda request: request.body.update(messages=[]),
    "nothing is stored": lambda request: first(request, "reasoning").pop("encrypted_content"),
    "calls have outputs": lambda request: request.body["input"].remove(
        first(request, "function_call_output")
    ),
    "outputs are of their call's kind": lambda request: first(request, "function_call").update(
        type="custom_tool_call"
    ),
    "phases come back": lambda request: request.body["input"][2].pop("phase"),
    "always reasons": lambda request: request.body.update(reasoning={"effort": "none"}),
    "thinking parts come back": lambda request: request.body["messages"][2].update(content="Reading."),
    "plain reasoning comes back": lambda request: request.body["messages"][2].pop("reasoning"),
    "no template arguments": lambda request: request.body.update(chat_template_kwargs={}),
    "image size": lambda request: first(request, "base64").update(data=base64.b64encode(picture(1, 8001))),
    "image type": lambda request: first(request, "base64").update(media_type="image/gif"),
    "a whole history": lambda request: first(request, "thinking").update(thinking="Other thoughts."),
    "reasoning comes back": lambda request: request.body["messages"][2].pop("reasoning_content"),
    "order of roles": lambda request: request.body["messages"].insert(4, {"role": "user"}),
    "call ids": lambda request: first(request, "function").update(id="toolu_0123456789"),
    "a silent cut": lambda request: request.body["messages"].append(PADDING),
    "credit": lambda request: request.body.update(max_tokens=8000),
    "overflow": lambda request: request.body["messages"].append(PADDING),
    "thought signatures": lambda request: first(request, "function").pop("extra_content"),
    "api version": lambda request: setattr(request, "path", "/v1?api-version=preview/responses"),
}


def first(request, kind):
    return next(within(request.body.get("input") or request.body["messages"], kind))


@pytest.fixture(params=sorted({rule.service for rule in RULES.values()}))
def stand_in(request, project, service, compatible):
    provider = request.param
    service.window = WINDOW
    compatible.accent = provider
    if provider == "ollama":
        compatible.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "library"}]}
        compatible.pages["/api/ps"] = {"models": [{"name": "m", "context_length": WINDOW}]}
    elif provider == "lmstudio":
        loaded = {"key": "m", "loaded_instances": [{"id": "m", "config": {"context_length": WINDOW}}]}
        compatible.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "organization_owner"}]}
        compatible.pages["/api/v1/models"] = {"models": [loaded]}
    else:
        compatible.pages["/v1/models"] = {"data": [{"id": "m", "context_length": WINDOW}]}
    if provider != "anthropic":
        query = "?api-version=preview" if provider == "azure" else ""
        project.configure(provider=provider, model="m", base_url=compatible.url + query)
    stand_in = service if provider == "anthropic" else compatible
    stand_in.rules = rules_of(provider)
    return stand_in


async def test_a_long_task_keeps_the_rules(project, stand_in, drive):
    project.write("a.txt", "The word is otter.\n")
    project.write("page.png", picture(64, 9000, "jpeg"))
    asked, steered, cancelled = threading.Event(), threading.Event(), threading.Event()
    listing = call("list_files", path=".")
    stand_in.script(
        Reply(
            Think("Both."), "Reading.", call("read_file", path="a.txt"), call("read_file", path="page.png")
        ),
        Reply(listing, before=lambda: (asked.set(), steered.wait(30))),
        Reply(done("First.")),
        Reply("Counting. " * 40, midway=lambda: cancelled.wait(30)),
        Reply(Think("More."), listing, usage={"input_tokens": WINDOW * 7 // 8}),
        Reply("A summary of it all."),
        Reply("Third."),
        Reply(Think("Again."), listing),
        Reply("Resumed."),
    )
    driver = drive()
    task = await driver.start("Read both.")
    await eventually(asked.is_set)
    await driver.start("And a mountain.", task)
    steered.set()
    assert (await driver.finish()).answer == "First."
    fullest = stand_in.requests[-1]
    sent = json.dumps(fullest.body)
    assert "otter" in sent and "base64" in sent and "And a mountain." in sent

    await driver.start("Count.", task)
    await eventually(lambda: "Counting." in driver.said)
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    cancelled.set()
    assert (await driver.run("Go on.", task_id=task)).answer == "Third."
    await driver.agent.close()

    resumed = drive()
    assert (await resumed.run("Once more.", task_id=task)).answer == "Resumed."
    assert "A summary of it all." in json.dumps(stand_in.requests[-1].body)
    assert not [one for one in driver.of("notice") + resumed.of("notice") if "afresh" in one.text]
    # Each of the two runs may learn of a rule by breaking it once.
    assert all(stand_in.refused.count(rule) <= 2 for rule in stand_in.rules)

    for name, rule in RULES.items():
        if rule in stand_in.rules:
            damaged = copy.deepcopy(fullest)
            DAMAGE[name](damaged)
            assert rule.is_broken(damaged) and not rule.is_broken(fullest), name


async def test_dropping_old_results_keeps_the_rules(project, stand_in, drive):
    project.write("a.txt", "The word is otter.\n" * 600)
    project.write("page.png", picture(64, 64, "png"))
    read = call("read_file", path="a.txt")
    stand_in.script(
        Reply(Think("All."), "Reading.", read, read, read, call("read_file", path="page.png")),
        Reply(Think("More."), read, usage={"input_tokens": WINDOW * 3 // 4}),
        Reply(Think("Again."), call("list_files", path=".")),
        Reply("Done."),
    )
    driver = drive()
    assert (await driver.run()).answer == "Done."
    sent = json.dumps(stand_in.requests[-1].body)
    assert sent.count("was dropped") == 4 and "Image: " in sent and "base64" not in sent
    assert not [notice for notice in driver.of("notice") if "afresh" in notice.text]
