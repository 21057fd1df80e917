"""Thinking counts against the output limit, in a task's steps and in quick requests."""

import pytest

from support import Reply, Think
from support.chat_service import refuses
from support.openai_streams import Commentary
from support.service_rules import RULES
from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings
from tenon.core.messages import Message, Text
from tenon.models.families import family_of
from tenon.models.model import ModelRequest
from tenon.models.providers import connect
from tenon.suggest.prompt import CompletionContext, chat_request

SUMMARY = ModelRequest("Sum up.", [Message("user", (Text("Hello."),))], max_tokens=4000, quick=True)
SUGGESTION = chat_request(CompletionContext("a.py", "python", "x = ", ""), None)
CUT = Reply(Think("Hm."), stop="length")


async def ask(url, request, **settings):
    model = connect(ServiceSettings(base_url=url, **settings), ApiKey("k", "test"))
    try:
        return await model.reply(request, lambda event: None)
    finally:
        await model.close()


@pytest.fixture
def asked(project, compatible):
    """Gives the output limit of each request so far."""
    project.configure(provider="openai", base_url=compatible.url, model="m")
    return lambda: [body["max_tokens"] for body in compatible.bodies]


@pytest.mark.parametrize(
    ("model", "reply_tokens", "window"),
    [
        ("openai/gpt-6.2-sol", 64_000, 1_050_000),
        ("global.anthropic.claude-sonnet-5-6", 64_000, 1_000_000),
        ("claude-haiku-4-5@20251001", 64_000, None),
        ("models/gemini-3.8-flash", 64_000, 1_000_000),
        ("claude-3-5-haiku-latest", 16_384, None),
        ("gpt-4o", 16_384, None),
    ],
)
def test_a_family_is_known_under_any_prefix(model, reply_tokens, window):
    assert (family_of(model).reply_tokens, family_of(model).window) == (reply_tokens, window)


async def test_a_reply_cut_while_thinking_is_never_asked_for_at_the_same_limit(compatible, asked, drive):
    compatible.script(*[CUT] * 8)
    ended = await drive().run()
    assert asked() == [16_384, 32_768, 65_536, 128_000]
    assert ended.outcome == "limit" and "`effort`" in ended.error


async def test_a_reply_that_thinking_left_little_room_gets_more_to_go_on(compatible, asked, drive):
    compatible.script(Reply(Think("Hm."), "It is", stop="length"), Reply(" done."))
    assert (await drive().run()).answer == "It is done."
    assert asked() == [16_384, 32_768]


async def test_the_users_limit_is_not_raised(compatible, asked, drive):
    compatible.script(CUT, CUT)
    assert "`max_output_tokens`" in (await drive(max_output_tokens=2000).run()).error
    assert asked() == [2000]


async def test_a_raised_limit_that_is_refused_is_taken_back(compatible, asked, drive):
    compatible.script(CUT, refuses("max_tokens is out of bounds"), Reply("Done."))
    assert (await drive().run()).answer == "Done."
    assert asked() == [16_384, 32_768, 16_384]


@pytest.mark.parametrize("model", ["gpt-6.2-sol", "unknown"])
async def test_a_model_that_always_thinks_gets_low_effort_and_room(compatible, model):
    compatible.rules = [RULES["always reasons"]]
    compatible.script(Reply(Commentary("Let me see."), "Short."))
    reply = await ask(compatible.url, SUMMARY, provider="openai", model=model, api="responses", effort="max")
    assert [block.text for block in reply.blocks if isinstance(block, Text)] == ["Short."]
    assert compatible.bodies[-1]["reasoning"] == {"effort": "low"}
    assert compatible.bodies[-1]["max_output_tokens"] > 16_000
    assert len(compatible.refused) == (model == "unknown")


async def test_a_quick_request_cut_while_thinking_is_repeated_once_with_room(compatible, asked):
    compatible.script(CUT, CUT, CUT)
    reply = await ask(compatible.url, SUGGESTION, provider="openai", model="m")
    assert asked() == [256, 16_384] and reply.usage.output == 40


async def test_a_suggestion_has_its_own_effort(compatible, asked):
    compatible.script(Reply("1"))
    await ask(compatible.url, SUGGESTION, provider="openai", model="m", effort="medium")
    assert compatible.bodies[0]["reasoning_effort"] == "medium" and asked() == [16_384]


@pytest.mark.parametrize(("effort", "sent"), [(None, "low"), ("medium", "medium")])
async def test_claude_that_always_thinks_has_room_for_a_suggestion(compatible, effort, sent):
    compatible.script([{"type": "message_stop"}])
    await ask(compatible.root, SUGGESTION, model="claude-sonnet-5-6", effort=effort)
    assert compatible.bodies[0]["output_config"] == {"effort": sent}
    assert compatible.bodies[0]["max_tokens"] == 25_256


async def test_a_refusal_of_template_arguments_keeps_thinking_off(compatible):
    compatible.rules = [RULES["no template arguments"]]
    compatible.script(Reply("Short."))
    await ask(compatible.url, SUMMARY, provider="gemini", model="m")
    assert compatible.bodies[-1]["reasoning_effort"] == "none"
