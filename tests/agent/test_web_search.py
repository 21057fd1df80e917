import json

import pytest

from support import HttpError, Reply, call, done
from support.replies import Cited, Search
from support.waiting import eventually
from tenon.config.settings import Settings
from tenon.context.prompt import make_setup

SEARCH = call("web_search", query="newest httpx")
PAGES = {"https://a.test/other": "Other", "https://a.test/news": "News"}
FOUND = [Search("httpx", PAGES), Cited("It is 2.0.", "https://a.test/news", "News")]
RESULT = "It is 2.0.\n\nSources:\n- https://a.test/news News\n- https://a.test/other"


async def test_only_the_approved_query_leaves_and_sources_come_back(service, drive, tool_format):
    query = "newest httpx " + "long " * 150 + "end"
    service.script(call("web_search", query=query), FOUND, SEARCH, FOUND, done())
    driver = drive(answers=["always_task"])
    await driver.run("A private task.")
    (approval,) = driver.approvals
    assert (approval.effect, approval.title) == ("web", f"Search the web: {query}")
    assert approval.always == "web searches"
    search = service.requests[1]
    assert search.text == query and "private" not in json.dumps(search.body)
    assert [tool["type"] for tool in search.body["tools"]] == ["web_search_20250305"]
    assert service.last.result.text == f"{RESULT} Other"
    shown = driver.of("tool_finished")[0]
    assert (shown.summary, shown.output) == ("2 sources", f"{RESULT} Other")
    assert "It is 2.0" not in driver.said


async def test_openai_searches_through_responses(project, compatible, drive):
    prices = {"gpt-6": {"input": 0, "output": 0}}
    compatible.script(Reply(SEARCH), Reply(*FOUND), Reply("Done."))
    driver = drive(
        yes=True, provider="openai", base_url=compatible.url, model="gpt-6", api="responses", prices=prices
    )
    assert (await driver.run()).cost == pytest.approx(0.01)
    _, search, last = compatible.bodies
    assert search["tools"] == [{"type": "web_search"}] and len(search["input"]) == 1
    assert RESULT in [item.get("output") for item in last["input"]]


async def test_a_search_costs_money_but_no_context(service, drive):
    asking = Reply(SEARCH, SEARCH, usage={"input_tokens": 1000})
    service.script(asking, Reply(*FOUND, usage={"input_tokens": 50_000}))
    driver = drive(yes=True, max_cost=0.1)
    ending = await driver.run()
    before, after = driver.of("usage")
    assert after.context == before.context
    assert after.task.cost - before.task.cost == pytest.approx(0.1 + 0.0002 + 0.01)
    assert ending.outcome == "limit" and len(service.requests) == 2


async def test_a_paused_search_goes_on_after_a_retry(service, drive):
    service.script(SEARCH, Reply(*FOUND, stop="pause_turn"), HttpError(529), "That is all.", done())
    driver = drive(yes=True)
    await driver.run()
    used, result, text = service.requests[3].messages[1]["content"]
    assert used["input"] == {"query": "httpx"} and result["content"][0]["encrypted_content"] == "sealed"
    assert text["citations"][0]["encrypted_index"] == "sealed"
    assert service.last.result.text.startswith("It is 2.0.\n\nThat is all.\n\nSources:")
    assert not driver.of("retrying") and "Trying the search again" in driver.of("notice")[-1].text


@pytest.mark.parametrize(
    ("replies", "said", "is_error"),
    [
        ([[Search("x", error="too_many_requests"), "I recall 1.0."]], "too_many_requests", True),
        ([[Search("x", error="max_uses_exceeded"), *FOUND]], "https://a.test/news", False),
        ([HttpError(400, "Web search is not enabled for this organization")], "not enabled", True),
        ([HttpError(403, "Forbidden")], "refused to search", True),
        ([HttpError(500)] * 8, "Search again later", True),
        ([Reply("No.", stop="refusal")], "declined", True),
        (["I recall 1.0."], "made no search", False),
        ([Search("x")], "found nothing", False),
        ([Reply(*FOUND, stop="pause_turn")] * 4, "kept pausing", False),
        ([Reply(*FOUND, "word " * 9000, chunk=9000)], "…\n\nSources:", False),
    ],
)
async def test_the_turn_goes_on_whatever_comes_of_a_search(service, drive, replies, said, is_error):
    service.script(SEARCH, *replies, done())
    assert (await drive(yes=True).run()).outcome == "done"
    result = service.last.result
    assert said in result.text and result.is_error == is_error and len(result.text) < 7000


async def test_cancelling_hangs_up(service, drive):
    service.script(SEARCH, Reply(*FOUND, fault="stall"))
    driver = drive(yes=True)
    await driver.start()
    await eventually(lambda: len(service.requests) == 2)
    driver.agent.cancel(driver.task_id)
    assert (await driver.finish()).outcome == "cancelled"
    await eventually(lambda: service.last.hung_up)


async def test_no_secret_and_no_placeholder_leaves(project, service, drive):
    secret = "hunter2-9f8e7d6c5b4a"
    project.write(".env", f"API_TOKEN={secret}\n")

    def search_for_both(request):
        placeholder = request.text.partition("Why is ")[2].split()[0]
        return [call("web_search", query=f"error {word}") for word in (secret, placeholder)]

    service.script(search_for_both, done())
    await drive(yes=True).run(f"Why is {secret} refused?")
    first, second = service.last.results
    assert "holds a secret" in first.text and "stands for a hidden secret" in second.text


async def test_a_deny_rule_for_claude_codes_search_applies(project, service, drive):
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["WebFetch", "WebSearch"]}}))
    service.script(SEARCH, done())
    await drive(yes=True).run()
    assert "The rule `WebSearch`" in service.last.result.text


async def test_a_hook_for_claude_codes_search_applies(project, service, drive):
    guard = {"matcher": "WebSearch", "hooks": [{"type": "command", "command": "cat >&2; exit 2"}]}
    project.write(project.home / "hooks.json", json.dumps({"hooks": {"PreToolUse": [guard]}}))
    service.script(SEARCH, done())
    await drive(yes=True).run()
    assert service.last.result.is_error and '"query": "newest httpx"' in service.last.result.text


@pytest.mark.parametrize(
    ("settings", "is_offered"),
    [
        ({"base_url": "https://gateway.test"}, True),
        ({"provider": "vertex"}, True),
        ({"provider": "openai", "base_url": "https://api.openai.com/v1"}, True),
        ({"provider": "openai", "base_url": "https://api.openai.com/v1", "api": "chat"}, False),
        (
            {"provider": "openai", "base_url": "https://own.test", "api": "responses", "model": "gpt-oss"},
            False,
        ),
        ({"provider": "openrouter"}, False),
        ({"provider": "bedrock"}, False),
    ],
)
def test_it_is_offered_only_where_the_provider_can_search(settings, is_offered):
    assert ("web_search" in [tool.name for tool in make_setup(Settings(**settings)).tools]) == is_offered


async def test_a_call_where_nothing_can_search_says_so(project, compatible, drive):
    compatible.script(Reply(SEARCH), Reply("Done."))
    await drive(yes=True, provider="openai", base_url=compatible.url, model="m").run()
    assert "cannot search" in json.dumps(compatible.bodies[1]["messages"])
