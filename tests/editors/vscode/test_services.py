"""Choosing another service in real VS Code."""

import json

from playwright.sync_api import expect

from support import Reply

WINDOW = {"settings": {"tenon.model": "claude-opus-5-6", "tenon.apiKeyEnv": "ANTHROPIC_API_KEY"}}


def test_another_provider_offers_its_models_and_drops_the_old_ones_settings(code, chat, compatible):
    compatible.pages["/v1/models"] = {"data": [{"id": "first"}, {"id": "second"}]}
    compatible.script(Reply("From Azure."))
    code.command("Tenon: Choose Provider")
    expect(code.picker).to_contain_text("OpenRouter")
    code.pick("azure")
    expect(code.picker).to_contain_text("URL of azure")
    code.picker.locator("input").fill(compatible.url)
    code.keyboard.press("Enter")
    expect(code.picker).to_contain_text("Model (azure)")
    expect(code.picker).not_to_contain_text("claude")
    code.pick("second")
    expect(code.chat.get_by_text("second", exact=True)).to_be_visible()
    code.say("Hello again")
    expect(code.chat.get_by_role("log")).to_contain_text("From Azure.")
    assert (compatible.bodies[0]["model"], compatible.keys) == ("second", ["none"])
    assert "tenon.apiKeyEnv" not in json.loads(code.server.settings_file.read_text())
