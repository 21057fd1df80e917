import pytest

from support.chat_service import DONE, ChatService, refuses, says
from tenon.config.settings import Settings, load_settings
from tenon.core.errors import TenonError, UsageError
from tenon.models.providers import ModelPool
from tenon.suggest.prompt import CompletionContext
from tenon.suggest.request import request_suggestion
from tenon.suggest.service import SuggestConnection, choose_service

CONTEXT = CompletionContext("a.py", "python", "area = ", "\nprint(area)\n")
GATEWAY = {"provider": "openai", "model": "big", "base_url": "http://127.0.0.1:1/v1", "api_key_env": "MAIN"}


@pytest.fixture
def chat():
    service = ChatService()
    yield service
    service.close()


async def suggestion(root, **settings):
    connection = SuggestConnection(choose_service(Settings(**settings)), ModelPool(), root)
    try:
        return await request_suggestion(await connection.model(), CONTEXT, infill=connection.choice.infill)
    finally:
        await connection.close()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"model": "claude-opus-5-6"}, ("anthropic", "claude-haiku-5-5", "")),
        (GATEWAY, ("openai", "big", "MAIN")),
        (GATEWAY | {"suggest": {"model": "small"}}, ("openai", "small", "MAIN")),
        (GATEWAY | {"suggest": {"base_url": "http://127.0.0.1:2/v1"}}, ("openai", "", "")),
        (GATEWAY | {"suggest": {"provider": "anthropic"}}, ("anthropic", "claude-haiku-5-5", "")),
    ],
)
def test_what_follows_the_main_service(settings, expected):
    service = choose_service(Settings(**settings)).service
    assert (service.provider, service.model, service.api_key_env) == expected


def test_layers_combine_and_another_provider_drops_the_model(project):
    project.configure(suggest={"model": "claude-x", "enabled": True})
    assert load_settings(project.root, {"suggest": []})[0].suggest.model == "claude-x"
    settings, warnings = load_settings(project.root, {"provider": "openai", "suggest": {"modle": "y"}})
    assert (settings.suggest.enabled, settings.suggest.model) == (True, "")
    assert "Did you mean `suggest.model`" in warnings[0]
    with pytest.raises(UsageError, match="should be a table"):
        load_settings(project.root, {"suggest": True})


@pytest.mark.parametrize(
    "main", [{}, {"api_key_env": "OPENAI_API_KEY"}, {"api_key_command": "echo main-key"}]
)
async def test_the_main_key_goes_to_no_other_address(chat, tmp_path, monkeypatch, main):
    monkeypatch.setenv("OPENAI_API_KEY", "main-key")
    monkeypatch.setenv("OWN", "own-key")
    chat.script(says("w * h"), says("w * h"))
    for own in ({}, {"api_key_env": "OWN"}):
        suggest = {"base_url": chat.url, "model": "m"} | own
        assert await suggestion(tmp_path, provider="openai", suggest=suggest, **main) == "w * h"
    assert chat.keys == ["none", "own-key"]


def filling(chat):
    return {"provider": "openai", "base_url": chat.url, "model": "m", "fill_in_the_middle": True}


async def test_fill_in_the_middle_sends_a_suffix(chat, tmp_path):
    chat.script(
        [{"choices": [{"text": "w *"}]}, {"choices": [{"text": " h", "finish_reason": "stop"}]}, DONE]
    )
    assert await suggestion(tmp_path, suggest=filling(chat)) == "w * h"
    assert (chat.bodies[0]["prompt"], chat.bodies[0]["suffix"]) == ("# File: a.py\narea = ", CONTEXT.after)


async def test_llama_cpp_is_asked_in_its_own_way(chat, tmp_path):
    chat.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "llamacpp"}]}
    chat.script(
        [{"content": "w * h", "stop": False}, {"content": "", "stop": True, "stop_type": "eos"}],
        [{"content": "w * hei", "stop": True, "stop_type": "limit"}],
        refuses("Infill is not supported by this model", 501),
    )
    assert await suggestion(tmp_path, suggest=filling(chat)) == "w * h"
    assert chat.bodies[0]["input_suffix"] == CONTEXT.after
    assert await suggestion(tmp_path, suggest=filling(chat)) == ""
    with pytest.raises(TenonError, match="cannot fill in the middle"):
        await suggestion(tmp_path, suggest=filling(chat))
