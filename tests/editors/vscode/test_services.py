"""Trusting a folder and choosing another service, in real VS Code."""

import json

from playwright.sync_api import expect

from support import Reply, done
from support.chat_service import refuses

WINDOW = {"settings": {"tenon.model": "claude-opus-5-6", "tenon.apiKeyEnv": "ANTHROPIC_API_KEY"}}


def answer(code, question, text):
    expect(code.picker).to_contain_text(question)
    code.picker.locator("input").fill(text)
    code.keyboard.press("Enter")


def write_hook(code, command):
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]}
    code.project.write(".tenon/hooks.json", json.dumps({"hooks": hooks}))


def test_a_folders_hooks_and_servers_are_trusted_as_the_card_shows_them(code, chat):
    write_hook(code, "echo first")
    code.project.write(".mcp.json", json.dumps({"mcpServers": {"shop": {"command": "no-such-shop"}}}))
    code.service.script(done())
    chat.say("Hello")
    chat.finishes()
    card = chat.view.get_by_role("group", name="Trust")
    expect(card).to_contain_text("UserPromptSubmit: echo first")
    chat.button("Not Now").click()
    code.command("Tenon: Show MCP Servers")
    expect(code.picker).to_contain_text("Skipped until you trust .mcp.json")
    code.pick("shop")
    expect(card).to_contain_text("shop: no-such-shop")

    write_hook(code, "echo Not today. >&2; exit 2")
    code.project.root.joinpath(".mcp.json").unlink()
    chat.button("Trust").click()
    expect(card).to_contain_text("echo Not today.")
    chat.button("Trust").click()
    expect(card).to_be_hidden()
    chat.say("Blocked words")
    expect(chat.log.locator(".ending")).to_contain_text("blocked the message")
    expect(chat.input).to_have_value("Blocked words")
    code.project.root.joinpath(".tenon/hooks.json").unlink()


def test_a_compatible_service_is_tried_before_anything_is_saved(code, chat, compatible):
    compatible.key = "sk-right"
    compatible.pages["/v1/models"] = {"data": [{"id": "first"}, {"id": "second"}]}
    compatible.script(Reply("OK"), refuses("no such model", 404))
    before = code.server.settings_file.read_text()

    def reach_the_key():
        code.command("Tenon: Choose Provider")
        expect(code.picker).to_contain_text("OpenRouter")
        code.pick("compatible")
        answer(code, "URL of compatible", compatible.url)
        expect(code.picker).to_contain_text("Model (compatible)")
        expect(code.picker).not_to_contain_text("claude")
        code.pick("second")
        expect(code.picker).to_contain_text(f"API key for {compatible.url}")

    reach_the_key()
    code.keyboard.press("Escape")
    expect(code.picker).to_be_hidden()
    assert code.server.settings_file.read_text() == before

    reach_the_key()
    answer(code, "wants a key", "sk-right")
    expect(code.toasts.filter(has_text="Tenon now uses compatible")).to_be_visible()
    expect(code.chat.get_by_text("second", exact=True)).to_be_visible()
    code.say("Hello again")
    chat.button("Choose Model").click()
    expect(code.picker).to_contain_text("Model (compatible)")
    code.keyboard.press("Escape")
    assert (compatible.bodies[-1]["model"], compatible.keys[-1]) == ("second", "sk-right")
    assert code.service.key not in compatible.keys
    assert "tenon.apiKeyEnv" not in json.loads(code.server.settings_file.read_text())
