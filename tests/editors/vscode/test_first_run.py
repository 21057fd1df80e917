"""A newcomer with no key, in a cloned project that they have not trusted."""

import json
import shutil
from pathlib import Path

from playwright.sync_api import expect

from support import call, done

WINDOW = {
    "key": False,
    "on_path": False,
    "trusted": False,
    "settings": {
        "security.workspace.trust.startupPrompt": "never",
        "tenon.model": "the-users-own",
        "terminal.integrated.gpuAcceleration": "off",
    },
    "files": {
        ".vscode/settings.json": {
            "tenon.path": "./no-such-program",
            "tenon.model": "the-projects",
            "tenon.autoApprove": ["read", "edit", "command"],
        }
    },
}


def test_the_welcome_leads_to_a_provider_and_its_key(code, chat):
    chat.button("Choose Provider").click()
    expect(code.picker).to_contain_text("OpenRouter")
    code.pick("anthropic")
    expect(code.picker).to_contain_text(f"API key for {code.service.url}")
    code.keyboard.press("Escape")
    expect(code.picker).to_be_hidden()


def test_a_key_goes_into_secret_storage_and_the_workspace_grants_nothing(code, chat):
    chat.say("Hello")
    card = chat.log.locator(".ending")
    expect(card).to_contain_text("VS Code's secret storage")
    expect(card).not_to_contain_text("tenon setup")
    code.reload()
    expect(card).to_contain_text("No API key")
    expect(chat.input).to_have_value("Hello")
    chat.button("Set API Key").click()
    expect(code.picker).to_contain_text(f"API key for {code.service.url}")
    code.picker.locator("input").fill(code.service.key)
    code.keyboard.press("Enter")
    expect(code.toasts).to_contain_text("stored the key")
    expect(card).to_be_hidden()
    code.reload()
    expect(chat.log).to_contain_text("Hello")
    expect(card).to_be_hidden()
    expect(chat.view.get_by_role("alert")).to_have_text("")

    code.service.script(call("execute_command", command="touch ran"), done("Left it."))
    code.say("Run it")
    expect(code.chat.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    assert "Hello" not in code.service.last.text  # It came back to the input, and was replaced there.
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


def test_a_bad_setting_offers_the_settings_which_have_titles(code, chat):
    code.server.machine_settings.write_text(json.dumps({"tenon.maxSteps": -1}))
    expect(code.status).not_to_contain_text("suggestions")
    chat.say("Hello")
    expect(chat.log.locator(".ending")).to_contain_text("max_steps")
    expect(chat.log).not_to_contain_text("`")
    expect(chat.button("Set API Key")).to_be_hidden()
    code.server.machine_settings.write_text("{}")
    chat.button("Open Settings").click()
    titles = code.page.locator(".settings-editor .setting-item-label")
    expect(titles.filter(has_text="Base Url").first).to_be_attached()
    expect(titles.filter(has_text="_")).to_have_count(0)
    code.keyboard.press("Escape")
    code.ready()


def test_a_setting_spelled_with_underscores_stops_tenon_until_it_is_renamed(code, chat):
    code.server.machine_settings.write_text(json.dumps({"tenon.deny_commands": ["touch"]}))
    advice = "Rename tenon.deny_commands to tenon.denyCommands"
    expect(code.toasts.filter(has_text=advice)).to_be_visible()
    chat.say("Hello")
    expect(chat.view.get_by_role("alert")).to_contain_text(advice)
    code.server.machine_settings.write_text(json.dumps({"tenon.denyCommands": ["touch"]}))
    code.ready()
    code.server.machine_settings.write_text("{}")


def test_a_missing_program_gets_its_install_command_typed_but_not_run(code, chat):
    home, clone = Path(code.env["HOME"]), code.project.root / "clone"
    code.project.write(".vscode/settings.json", "{}")  # A terminal needs the workspace to be trusted.
    (clone / "server/tenon").mkdir(parents=True)
    (home / ".local/bin/tenon").rename(home / "tenon")
    (home / ".local/bin/pipx").symlink_to(shutil.which("false"))
    code.command("Tenon: Restart Server")
    chat.button("Install…").click()
    expect(code.picker).to_contain_text("Choose your clone")
    expect(code.picker.locator(".monaco-list-row").first).to_be_visible()
    code.picker.locator("input").fill(f"{clone}/")
    expect(code.picker.locator(".monaco-list-row", has_text="server")).to_be_visible()
    code.picker.get_by_role("button", name="Install from Here").click()
    code.page.get_by_role("button", name="Trust Folder & Continue").click()
    screen = code.page.locator(".xterm-rows")
    expect(screen).to_contain_text("pipx install .")
    code.keyboard.type(" --help")
    expect(screen).to_contain_text("pipx install . --help")
    (home / "tenon").rename(home / ".local/bin/tenon")
    code.command("Terminal: Kill All Terminals")
    code.ready()
