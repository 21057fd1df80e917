import contextlib
import os
import tomllib

import pytest

from support.chat_service import ChatService, says


@pytest.fixture
def chat():
    with contextlib.closing(ChatService()) as chat:
        chat.key = "sk-right"
        chat.script(says("OK"), says("Hello."))
        yield chat


async def test_a_running_agent_takes_up_the_new_service(project, chat, drive, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    config = project.home / "config.toml"
    config.write_text(
        '# Mine.\nmodel = "old"  # cheap\napi_key_env = "OLD"\n\n[prices.m]\ninput = 1\noutput = 2\n'
    )
    driver = drive()
    assert "tenon setup" in (await driver.run()).error
    done = project.tenon("setup", input=f"openai\nm\n{chat.url}/\nsk-right\n")
    assert done.returncode == 0, done.stderr
    text = config.read_text()
    assert "sk-right" not in done.stdout + text
    assert all(kept in text for kept in ("# Mine.", "# cheap", '# api_key_env = "OLD"'))
    prices = {"m": {"input": 1, "output": 2}}
    assert tomllib.loads(text) == {"provider": "openai", "model": "m", "base_url": chat.url, "prices": prices}
    assert os.name == "nt" or (project.home / "keys.json").stat().st_mode & 0o777 == 0o600
    assert (await driver.run()).answer == "Hello."


@pytest.mark.parametrize(
    ("answers", "hint"),
    [
        ("2\nm\n{url}\nsk-wrong\n", "refused the key"),
        ("2\nm\nlocalhost\n", "http://"),
        ("nobody\n", "from the list"),
        ("", "input ended"),
    ],
)
def test_wrong_answers_save_nothing(project, chat, answers, hint):
    done = project.tenon("setup", input=answers.format(url=chat.url))
    assert done.returncode and hint in done.stderr
    assert not {"config.toml", "keys.json"} & {path.name for path in project.home.iterdir()}


def test_a_terminal_hides_the_key_and_asks_again(chat, terminal):
    screen = terminal("setup")
    for answers in (["openai", "m", chat.url, "sk-wrong"], ["", "", "", "sk-right"]):
        for question, answer in zip(["Provider [", "Model", "URL [", "API key"], answers, strict=True):
            screen.expect(question)
            screen.type(f"{answer}\n")
    assert screen.exit_code() == 0
    assert "m answers" in screen.text and "sk-" not in screen.text


def test_a_preset_replaces_the_other_providers_model(project, chat):
    project.configure(provider="anthropic", model="claude-opus-5-6")
    chat.pages["/v1/models"] = {"data": [{"id": "only-one"}]}
    done = project.tenon("setup", input=f"deepseek\n\n{chat.url}\nsk-right\n")
    assert "URL [https://api.deepseek.com]" in done.stdout and "only-one answers" in done.stdout
    assert all(
        name in done.stdout for name in ("openrouter", "gemini", "mistral", "azure", "ollama", "lmstudio")
    )
    saved = tomllib.loads((project.home / "config.toml").read_text())
    assert saved["provider"] == "deepseek" and "claude" not in saved.get("model", "")


def test_a_terminal_offers_the_services_own_models(project, chat, terminal):
    chat.pages["/v1/models"] = {"data": [{"id": f"model-{number:02}"} for number in range(50)]}
    screen = terminal("setup")
    questions = ["Provider [", "Model", "URL [", "API key", "10 more", "1. model-47"]
    for question, answer in zip(questions, ["openrouter", "", chat.url, "sk-right", "-47", "1"], strict=True):
        screen.expect(question)
        screen.type(f"{answer}\n")
    assert screen.exit_code() == 0
    assert tomllib.loads((project.home / "config.toml").read_text())["model"] == "model-47"
