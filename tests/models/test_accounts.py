"""Refusals that come from the account: its credit, its limits, its key and its workspace."""

import contextlib
import tomllib

import pytest

from support import HttpError
from support.account_rules import ACCOUNTS, ONE_WORKSPACE, SEVERAL_WORKSPACES, WORKSPACE
from support.chat_service import ChatService, Plain, refuses
from support.waiting import eventually
from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings, load_settings
from tenon.core.errors import TenonError
from tenon.models.capability_check import check
from tenon.models.failures import Endpoint
from tenon.models.model import RequestRejectedError
from tenon.models.providers import ModelPool, connect
from tenon.suggest.service import SuggestConnection, choose_service


@pytest.fixture
def chat():
    with contextlib.closing(ChatService()) as chat:
        yield chat


def google_quota(quota_id):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota_id}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "58s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Plain(429, [{"error": {"code": 429, "message": message, "details": details}}])


def saved_settings(project):
    return tomllib.loads((project.home / "config.toml").read_text())


async def failure_of_check(service, key):
    model = connect(service, ApiKey(key, "the test"))
    with pytest.raises(TenonError) as raised:
        await check(model, "native")
    await model.close()
    return str(raised.value)


async def answer_question(driver, number, text):
    await eventually(lambda: len(driver.of("question_asked")) == number, "the question")
    await driver.start(text, driver.task_id)  # The chats answer with an ordinary message.


@pytest.mark.parametrize(("rule", "advice"), ACCOUNTS, ids=[rule.message for rule, _ in ACCOUNTS])
async def test_an_account_error_stops_at_once_and_says_what_to_do(service, chat, drive, rule, advice):
    scripted = service if rule.service == "Anthropic" else chat
    settings = {} if scripted is service else {"provider": "openai", "base_url": chat.url, "model": "m"}
    scripted.rules = [rule]
    service.script("Never sent.")
    ending = await drive(**settings).run()
    assert ending.outcome == "failed" and advice in ending.error
    assert len(scripted.requests) == 1
    said = await failure_of_check(ServiceSettings(**settings), service.key)
    assert advice in said and "xml" not in said


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (refuses("You exceeded your current quota.", 429, code="insufficient_quota"), "Top it up"),
        (google_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "tomorrow"),
    ],
)
async def test_a_code_tells_a_spent_account_from_a_rate_limit(chat, drive, answer, advice):
    chat.script(answer)
    assert advice in (await drive(provider="openai", base_url=chat.url, model="m").run()).error
    assert len(chat.requests) == 1


async def test_the_wait_in_googles_details_is_kept(chat, drive):
    chat.script(google_quota("GenerateRequestsPerMinutePerProjectPerModel"))
    driver = drive(provider="gemini", base_url=chat.url, model="m")
    await driver.start()
    assert (await driver.until("retrying")).seconds == 58


def test_a_conversation_that_a_refusal_quotes_is_no_account_error():
    body = {"error": {"message": "Field required", "input": "Handle insufficient_quota and invalid API key."}}
    assert isinstance(Endpoint("url", "m", ApiKey("key", "")).refusal(400, body, {}), RequestRejectedError)


async def test_xml_is_not_advised_where_a_request_without_tools_fails_too(service):
    service.script(*[HttpError(400, "Submit your use case first.")] * 2)
    said = await failure_of_check(ServiceSettings(), service.key)
    assert "use case" in said and "xml" not in said


async def test_a_turn_asks_for_the_workspace_and_saves_the_one_that_works(project, service, drive):
    (project.home / "config.toml").write_text('# Mine.\nprovider = "openai"\n\n[suggest]\nenabled = true\n')
    service.rules = SEVERAL_WORKSPACES
    service.script("Hello.", "Again.")
    driver = drive(provider="anthropic")
    await driver.start()
    await answer_question(driver, 1, "wrkspc_wrong")
    await answer_question(driver, 2, f"It is {WORKSPACE}.")
    assert (await driver.finish()).answer == "Hello."
    assert saved_settings(project)["anthropic_workspace"] == WORKSPACE
    assert (await driver.run()).answer == "Again."
    assert len(service.refused) == 2
    assert len(service.requests) == 4


@pytest.mark.parametrize("attended", [True, False])
async def test_with_no_workspace_given_the_setting_is_named(project, service, drive, attended):
    service.rules = SEVERAL_WORKSPACES
    service.script("Hello.")
    driver = drive(attended=attended)
    await driver.start()
    if attended:
        await answer_question(driver, 1, "No idea.")
        await answer_question(driver, 2, "Default")
    assert "`anthropic_workspace`" in (await driver.finish()).error
    assert len(service.requests) == 1
    assert not load_settings(project.root)[0].anthropic_workspace
    service.rules = []
    assert (await driver.run("Go on.", task_id=driver.task_id)).answer == "Hello."


async def test_a_blank_workspace_is_not_sent_and_a_malformed_one_is_named(service, drive):
    service.rules = [ONE_WORKSPACE]
    service.script("Hello.")
    assert (await drive(anthropic_workspace=" ").run()).answer == "Hello."
    assert "wrkspc_" in (await drive(anthropic_workspace="Équipe").run()).error


def test_setup_asks_for_the_workspace_and_drops_it_with_its_key(project, service):
    service.rules = SEVERAL_WORKSPACES
    service.script("OK", "OK", "OK")
    done = project.tenon("setup", input=f"\n\n\n\nwrkspc_wrong\n{WORKSPACE}\n")
    assert done.returncode == 0, done.stderr
    assert project.tenon("setup", input="\n\n\n\n").returncode == 0
    assert saved_settings(project)["anthropic_workspace"] == WORKSPACE
    service.rules = []
    assert project.tenon("setup", input="\n\n\n\n").returncode == 0
    assert "anthropic_workspace" not in saved_settings(project)


def test_suggestions_use_the_workspace(project):
    settings, _ = load_settings(project.root, flags={"anthropic_workspace": WORKSPACE})
    assert choose_service(settings).service.anthropic_workspace == WORKSPACE


async def test_a_bearer_token_is_a_key_for_the_main_service_alone(project, service, drive, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY" in (await drive().run()).error
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", service.key)
    service.script("Hello.")
    assert (await drive().run()).answer == "Hello."
    assert service.last.headers["authorization"] == f"Bearer {service.key}"
    settings, _ = load_settings(project.root, flags={"suggest": {"base_url": "https://other.example"}})
    assert SuggestConnection(choose_service(settings), ModelPool(), project.root)._key().secret != service.key
