"""The action that each kind of error offers."""

import pytest

from support import call
from support.chat_service import Plain, refuses
from tenon.models import retries


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0)


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        (refuses("no such model", 404), "choose_model"),
        (refuses("m is not a valid model ID", 400), "choose_model"),
        (refuses("Incorrect API key provided", 401), "set_key"),
        (refuses("insufficient credits", 402), "continue"),
        (refuses("maximum context length is 100 tokens", 400), "choose_model"),
        (refuses("overloaded", 503), "continue"),
        (Plain(200, {"page": "Welcome"}), "choose_provider"),
    ],
)
async def test_a_services_refusal(drive, compatible, answer, fix):
    compatible.script(*[answer] * 8)
    ending = await drive(provider="compatible", base_url=compatible.url, model="m").run()
    assert ending.fixes[0] == fix, ending.error


async def test_wrong_settings(drive, dead_url, monkeypatch):
    async def best_fix(**settings):
        ending = await drive(**settings).run()
        return ending.fixes[0]

    assert await best_fix(provider="compatible", base_url=dead_url, model="m") == "choose_provider"
    assert await best_fix(provider="compatible") == "choose_provider"
    assert await best_fix(max_steps=-1) == "open_settings"
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert await best_fix() == "set_key"


async def test_a_limit_offers_to_go_on_or_to_raise_it(drive, service):
    service.script(call("list_files", path="."))
    ending = await drive(max_steps=1).run()
    assert ending.fixes == ("continue", "open_settings")
