"""Prices, and the settings that bound what a reply may spend."""

import pytest

from support import HttpError, Reply
from support.chat_service import refuses
from tenon.config.providers import PROVIDERS
from tenon.config.settings import Settings
from tenon.core.messages import Usage
from tenon.models import model
from tenon.models.prices import cost_of

USED = model.ModelReply((), "end", Usage(1000, 1000))


@pytest.mark.parametrize(
    ("provider", "name"),
    [(provider, name) for provider in ("anthropic", "openai") for name in PROVIDERS[provider].models],
)
def test_every_model_on_offer_has_a_price(provider, name):
    assert cost_of(Settings(provider=provider, base_url=PROVIDERS[provider].url), name, USED) > 0


def test_a_price_depends_on_who_serves_the_model():
    assert cost_of(Settings(), "claude-sonnet-5-6", USED) == pytest.approx(0.012)
    assert cost_of(Settings(provider="deepseek"), "deepseek-chat", USED) > 0
    assert cost_of(Settings(provider="ollama"), "deepseek-chat", USED) is None
    own = Settings(prices={"claude-sonnet-5-6": {"input": 1, "output": 1}})
    assert cost_of(own, "claude-sonnet-5-6", USED) == pytest.approx(0.002)


async def test_an_unpriced_request_makes_the_total_a_lower_bound(service, drive):
    service.script("One.", "Two.", "Three.")
    task, spent = None, []
    for name in ("claude-sonnet-5-6", "house-model", "claude-sonnet-5-6"):
        driver = drive(model=name)
        await driver.run(task_id=task)
        task = driver.task_id
        spent += driver.of("usage")[-1:]
    first, second, third = (one.task for one in spent)
    assert 0 < first.cost == second.cost < third.cost
    assert [one.at_least for one in (first, second, third)] == [False, True, True]
    assert "at least $" in spent[2].text and not spent[2].turn.at_least


async def test_claude_gets_the_effort_and_the_output_limit(service, drive):
    service.script("One.", HttpError(400, "This model does not support the effort parameter."), "Two.")
    driver = drive(effort="high", max_output_tokens=777)
    await driver.run()
    assert (service.last.body["output_config"], service.last.body["max_tokens"]) == ({"effort": "high"}, 777)
    assert service.last.body["thinking"]["type"] == "adaptive"
    assert (await driver.run()).answer == "Two." and "output_config" not in service.last.body
    assert "`effort`" in driver.of("notice")[-1].text


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", {"reasoning_effort": "high", "max_tokens": 777}),
        ("responses", {"reasoning": {"effort": "high", "summary": "auto"}, "max_output_tokens": 777}),
    ],
)
async def test_other_models_get_them_too(compatible, drive, api, fields):
    compatible.script(refuses("Unsupported value for reasoning effort."), Reply("Done."))
    driver = drive(
        provider="openai", base_url=compatible.url, model="m", api=api, effort="high", max_output_tokens=777
    )
    assert (await driver.run()).answer == "Done."
    first, second = compatible.bodies
    assert fields.items() <= first.items() and "high" not in str([second.get(key) for key in fields])
    assert "`effort`" in driver.of("notice")[-1].text


def test_the_flag_beats_the_setting(project, service):
    project.configure(effort="low")
    service.script("Done.")
    project.tenon("run", "--effort", "max", "Go")
    assert service.last.body["output_config"] == {"effort": "max"}
    wrong = project.tenon("run", "--effort", "huge", "Go")
    assert wrong.returncode == 2 and "'xhigh'" in wrong.stderr
