"""A newcomer with no key, in a cloned project that they have not trusted."""

import json

from playwright.sync_api import expect

from support import call, done

WINDOW = {
    "key": False,
    "trusted": False,
    "settings": {"security.workspace.trust.startupPrompt": "never", "tenon.model": "the-users-own"},
    "files": {
        ".vscode/settings.json": {
            "tenon.path": "./no-such-program",
            "tenon.model": "the-projects",
            "tenon.auto_approve": ["read", "edit", "command"],
        }
    },
}


def test_a_key_goes_into_secret_storage_and_the_workspace_grants_nothing(code):
    code.say("Hello")
    expect(code.chat.get_by_text("No API key").first).to_be_visible()
    code.command("Tenon: Set API Key")
    expect(code.picker).to_contain_text(f"API key for {code.service.url}")
    code.picker.locator("input").fill(code.service.key)
    code.keyboard.press("Enter")
    expect(code.toasts).to_contain_text("stored the key")

    code.service.script(call("execute_command", command="touch ran"), done("Left it."))
    code.say("Run it")
    expect(code.chat.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    assert code.service.last.key == code.service.key
    assert code.service.last.body["model"] == "the-users-own"
    assert not code.project.exists("ran")
    stored = [code.server.settings_file, *(one for one in code.project.home.rglob("*") if one.is_file())]
    assert not any(code.service.key.encode() in one.read_bytes() for one in stored)


def test_the_walkthrough_shows_its_picture_and_opens_the_chat(code):
    code.command("Welcome: Open Walkthrough...")
    code.pick("Get Started with Tenon")
    picture = code.page.locator(".getting-started-media img")
    code.until(lambda: picture.evaluate("image => image.naturalWidth"), "the picture")
    code.page.get_by_text("Say what to do", exact=True).click()
    code.page.get_by_role("button", name="Open the Chat").click()
    expect(code.chat.get_by_label("Message to Tenon")).to_be_focused()


def test_a_missing_program_is_named_with_the_way_out(code):
    code.server.machine_settings.write_text(json.dumps({"tenon.path": "~/nowhere/tenon"}))
    expect(code.toasts.filter(has_text="Cannot run")).to_contain_text("tenon.path")
    code.server.machine_settings.write_text("{}")
    code.ready()
