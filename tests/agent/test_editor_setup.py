"""Choosing a service from an editor."""

import tomllib

import pytest

from support import Reply
from support.chat_service import refuses
from tenon.core.errors import UsageError
from tenon.onboarding.editor_setup import SetupAnswers, next_setup_step


async def step_after(driver, provider="compatible", *, save=False, **answers):
    return await next_setup_step(driver.agent, SetupAnswers(provider, **answers), save=save)


async def test_a_compatible_service_is_saved_only_once_it_has_answered(
    project, drive, compatible, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    compatible.key = "sk-right"
    compatible.pages["/v1/models"] = {"data": [{"id": "first"}, {"id": "second"}]}
    compatible.script(refuses("no such model", 404), Reply("OK"), Reply("From the task."))
    driver = drive()
    answers = {}
    for more, wanted in [
        ({}, "url"),
        ({"url": "localhost"}, "url"),
        ({"url": f"{compatible.url}/chat/completions"}, "model"),
        ({"model": "third"}, "key"),
        ({"key": "sk-wrong"}, "key"),
        ({"key": "sk-right"}, "model"),
    ]:
        answers |= more
        step = await step_after(driver, save=True, **answers)
        assert step.next == wanted, step.message
        assert not any(path.is_file() for path in project.home.rglob("*"))
    assert step.models == ("first", "second") and "does not know the model `third`" in step.message

    step = await step_after(driver, save=True, **answers | {"model": "second"})
    assert (step.next, step.base_url, step.same_service) == ("done", compatible.url, False)
    saved = tomllib.loads((project.home / "config.toml").read_text())
    assert saved == {"provider": "compatible", "model": "second", "base_url": compatible.url}
    assert (await driver.run()).answer == "From the task."
    assert "sk-for-openai" not in compatible.keys


async def test_a_wrong_address_is_asked_for_again(drive, compatible, dead_url):
    driver = drive()
    step = await step_after(driver, url=dead_url)
    assert (step.next, step.url) == ("url", dead_url) and "Cannot reach" in step.message
    compatible.script(*[refuses("no such path", 404)] * 2)
    assert (await step_after(driver, url=compatible.root)).next == "model"
    assert (await step_after(driver, url=compatible.root, model="m")).next == "url"


@pytest.mark.parametrize("provider", ["compatible", "openai"])
async def test_an_address_from_the_editors_settings_is_offered(drive, compatible, provider):
    driver = drive()
    driver.client.editor_settings = {"base_url": compatible.url}
    step = await step_after(driver, provider)
    assert (step.next, step.url) == ("url", compatible.url)


async def test_no_key_follows_to_a_new_address(project, drive, compatible, dead_url, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    driver = drive()
    assert (await step_after(driver, "openai", url=compatible.url, key="", model="m")).next == "key"
    project.configure(provider="compatible", base_url=dead_url, api_key_env="OPENAI_API_KEY")
    with pytest.raises(UsageError, match="api_key_env"):
        await step_after(driver, url=compatible.url, model="m")
    assert not (compatible.requests or compatible.asked)
