"""Waiting for a service, and choosing another, in real Neovim."""

import json
import threading

from support import HttpError, Reply, wait_for


def test_silence_is_counted_and_a_retrys_reason_stays(nvim, service):
    gate = threading.Event()
    service.script(HttpError(529, "Overloaded"), Reply("At last.", before=lambda: gate.wait(60)))
    nvim.keys(":Tenon go<CR>")
    nvim.see("no answer from the model for")
    assert "Overloaded" in nvim.screen
    gate.set()
    nvim.see("At last.")


def test_another_provider_offers_its_models_and_drops_the_old_ones_settings(nvim, service, compatible):
    compatible.pages["/v1/models"] = {"data": [{"id": "first"}, {"id": "second"}]}
    compatible.script(Reply("From Azure."))
    nvim.setup(settings={"model": "claude-opus-5-6", "api_key_env": "ANTHROPIC_API_KEY"})
    nvim.lua(
        """
        local url = ...
        vim.ui.input = function(_, answer) answer(url) end
        vim.ui.select = function(items, options, choose)
          local list = options.prompt == 'Provider' and 'providers' or 'models'
          vim.g[list] = vim.tbl_map(options.format_item, items)
          choose(vim.iter(items):find(function(one) return one == 'second' or one.name == 'azure' end))
        end
        """,
        compatible.url,
    )
    nvim.command("Tenon provider")
    assert wait_for(lambda: nvim.api.vars.get("models"), "the models") == ["first", "second"]
    assert "anthropic: Claude (in use)" in nvim.api.vars["providers"]
    assert nvim.eval("getcompletion('Tenon provider o', 'cmdline')") == ["openai", "openrouter", "ollama"]
    nvim.keys("<CR>:Tenon go<CR>")
    nvim.see("From Azure.")
    assert (compatible.bodies[0]["model"], compatible.keys) == ("second", ["none"])

    nvim.api.vars["models"] = []
    nvim.command("Tenon provider anthropic")
    assert "claude-sonnet-5-6 (in use)" in wait_for(lambda: nvim.api.vars["models"], "Claude's models")
    nvim.run("Back.")
    assert service.last.body["model"] == "claude-sonnet-5-6"


def test_an_error_leads_to_a_compatible_service_that_is_tried_and_saved(nvim, service, compatible):
    service.script(HttpError(401))
    compatible.pages["/v1/models"] = {"data": [{"id": "first"}, {"id": "second"}]}
    compatible.script(Reply("Ready."), Reply("From the other service."))
    nvim.keys(":Tenon go<CR>")
    nvim.see(":Tenon setup key")
    nvim.lua(
        """
        local url = ...
        vim.ui.input = function(_, answer) answer(url) end
        vim.fn.inputsecret = function() return 'sk-typed' end
        """,
        compatible.url,
    )
    nvim.choose("compatible:", "second")
    nvim.command("Tenon setup")
    assert ":Tenon setup key" not in nvim.panel
    nvim.command("Tenon setup settings")
    assert f'base_url = "{compatible.url}' in "\n".join(nvim.lines)
    nvim.keys(":Tenon again<CR>")
    nvim.see("From the other service.")
    assert compatible.bodies[-1]["model"] == "second"


def test_a_setup_can_be_cancelled_and_one_that_works_ends_the_error(nvim, service):
    nvim.setup(settings={"api_key_env": "NO_SUCH_VARIABLE"})
    nvim.keys(":Tenon go<CR>")
    nvim.see("What may help")
    assert "misconfigured" in nvim.status
    nvim.lua("require('tenon.server').configure({ api_key_env = vim.NIL })")

    service.script(Reply("Ready.", fault="stall"), Reply("Ready."))
    nvim.lua("vim.ui.input = function(options, answer) answer(options.default) end")
    nvim.choose("anthropic:", "haiku")
    nvim.api.input(":Tenon setup<CR>")
    wait_for(lambda: service.requests, "the try")
    nvim.api.input("<C-c>")
    wait_for(lambda: service.last.hung_up, "the server to give up the try")

    nvim.choose("anthropic:", "sonnet")
    nvim.command("Tenon setup")
    assert "Saved" in nvim.panel and "haiku" not in nvim.panel
    nvim.lua("require('tenon.core.events').on('history', function() _G.is_redrawn = true end)")
    nvim.lua("require('tenon.task').redraw()")
    wait_for(lambda: nvim.lua("return is_redrawn"), "the redraw")
    assert "What may help" not in nvim.panel and "misconfigured" not in nvim.status


def test_every_task_has_the_trust_card_and_a_blocked_message_returns(nvim, project):
    hook = {"hooks": [{"type": "command", "command": "echo Not now >&2; exit 2"}]}
    project.write(".claude/settings.json", json.dumps({"hooks": {"UserPromptSubmit": [hook]}}))
    for _ in range(2):
        nvim.command("Tenon new")
        nvim.run("Done.")
        nvim.see("[Trust]")
        assert nvim.panel.count("echo Not now >&2; exit 2") == 1
        assert nvim.panel.lower().count("skipped") == 1
    nvim.keys("<C-w>w\\t")
    wait_for(lambda: "[Trust]" not in nvim.panel, "the card to go")
    nvim.keys(":Tenon held back<CR>")
    wait_for(lambda: nvim.api.funcs.getbufline("tenon://input", 1) == ["held back"], "the message")
