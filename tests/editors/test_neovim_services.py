"""Waiting for a service, and choosing another, in real Neovim."""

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
