"""In Neovim: diagnostics that belong to a text, the receipt, and a review's findings."""

import pytest

from support import done, edit, wait_for

# A language server inside Neovim. It reports the word "bad", but only when the test lets it.
HELD_SERVER = """
local mode = ...
_G.held = {}
local function connect(dispatchers)
  local texts, last_id = {}, 0
  local function problems(uri)
    local start = { line = 0, character = 0 }
    local problem = { range = { start = start, ['end'] = start }, message = vim.trim(texts[uri]) }
    return texts[uri]:find('bad') and { problem } or {}
  end
  local function request(method, params, reply, on_answered)
    last_id = last_id + 1
    local id = last_id
    if method == 'initialize' then
      local capabilities = { textDocumentSync = 1, definitionProvider = true }
      capabilities.diagnosticProvider = mode == 'pull' and { interFileDependencies = true } or nil
      reply(nil, { capabilities = capabilities })
    elseif method == 'textDocument/diagnostic' then
      local items = problems(params.textDocument.uri)
      table.insert(held, function()
        on_answered(id)
        reply(nil, { kind = 'full', items = items })
      end)
    end
    return true, id
  end
  local function notify(method, params)
    if method == 'textDocument/didOpen' or method == 'textDocument/didChange' then
      local document = params.textDocument
      texts[document.uri] = document.text or params.contentChanges[1].text
      local report = { uri = document.uri, version = document.version, diagnostics = problems(document.uri) }
      if mode == 'push' then
        table.insert(held, function() dispatchers.notification('textDocument/publishDiagnostics', report) end)
      end
    end
    return true
  end
  local has_ended = false
  local function is_closing() return has_ended end
  local function terminate()
    has_ended = true
    dispatchers.on_exit(0, 0)
  end
  _G.crash = terminate
  return { request = request, notify = notify, is_closing = is_closing, terminate = terminate }
end
vim.lsp.config(mode, { cmd = connect, filetypes = { mode }, flags = { debounce_text_changes = 0 } })
vim.filetype.add({ extension = { [mode] = mode } })
vim.lsp.enable(mode)
"""
RECORD_REPORTS = """
local documents = require('tenon.server.documents')
_G.notify = _G.notify or documents.notify
_G.sent = {}
documents.notify = function(method, params)
  if method == 'tenon/diagnostics' and params.uri == vim.uri_from_bufnr(0) then
    table.insert(sent, params)
  end
  notify(method, params)
end
"""
DIAGNOSE = """
_G.answer = nil
coroutine.wrap(function()
  _G.answer = require('tenon.intelligence.diagnostics').diagnose({ uri = vim.uri_from_bufnr(0), waitMs = 0 })
end)()
"""
CHOOSE_ACTION = """
local word = ...
vim.ui.select = function(items, _, choose)
  choose(vim.iter(items):find(function(item) return item.action.title:find(word) end))
end
"""
SHARED_NVIM = {"auto_approve": ["read", "edit"], "check_commands": ["true"]}


def diagnose(nvim):
    nvim.lua(DIAGNOSE)
    return wait_for(lambda: nvim.lua("return answer"), "the answer")


def sent_messages(nvim):
    return [[found["message"] for found in report["diagnostics"]] for report in nvim.lua("return sent")]


def findings(nvim):
    return [found["message"] for found in nvim.lua("return vim.diagnostic.get(vim.fn.bufnr('sums.txt'))")]


@pytest.mark.parametrize("mode", ["push", "pull"])
@pytest.mark.parametrize("change", ["typed", "reloaded"])
def test_a_slow_servers_report_on_older_text_is_not_passed_on(nvim, mode, change):
    name = f"{change}.{mode}"
    nvim.lua("require('tenon.server').ensure()")
    nvim.await_server()
    nvim.lua(HELD_SERVER, mode)
    nvim.lua(RECORD_REPORTS)
    nvim.open(name, "bad before\n")
    wait_for(lambda: nvim.lua("return #held > 0"), "the first check")
    nvim.lua("_G.old, _G.held = held, {}")
    if change == "typed":
        nvim.keys("ccbad after<Esc>")
    else:
        nvim.project.write(name, "bad after\n")
        nvim.command("edit!")
    wait_for(lambda: nvim.lua("return #held > 0"), "the second check")
    nvim.lua("_G.sent = {}; for _, release in ipairs(old) do release() end")
    assert diagnose(nvim) == {"served": True, "checked": False, "pending": True}
    assert sent_messages(nvim) == []
    nvim.lua("for _, release in ipairs(held) do release() end")
    assert diagnose(nvim) == {"served": True, "checked": True}
    assert sent_messages(nvim)[-1] == ["bad after"]
    version = nvim.lua("return require('tenon.server.documents').version(vim.fn.bufnr())")
    assert nvim.lua("return sent[#sent].version") == version


def test_a_crash_is_reported_with_the_servers_name(nvim):
    nvim.lua("require('tenon.server').ensure()")
    nvim.await_server()
    nvim.lua(HELD_SERVER, "fragile")
    nvim.open("a.fragile", "fine\n")
    wait_for(
        lambda: nvim.lua("return #vim.lsp.get_clients({ bufnr = 0, name = 'fragile' }) > 0"), "its start"
    )
    nvim.lua("crash()")
    error = wait_for(lambda: diagnose(nvim).get("error"), "the error")
    assert error.startswith("The language server fragile has crashed")


def test_the_receipt_is_marked_when_a_later_edit_makes_it_stale(nvim):
    nvim.open("a.txt", "one\n")
    nvim.run(edit("a.txt", "one", "two"), done())
    [receipt] = [line for line in nvim.panel.splitlines() if "Passed on the final text: true" in line]
    assert "stale" not in receipt
    nvim.keys("ccthree<Esc>:write<CR>")
    wait_for(lambda: f"(stale) {receipt}" in nvim.panel, "the mark")
    assert nvim.colours(f"(stale) {receipt}") == ["TenonDim"]


def test_a_reviews_findings_can_be_dismissed_and_fixed_and_are_no_problems(nvim):
    nvim.project.write("sums.txt", "first\nsecond\n")
    nvim.project.git("add", ".")
    nvim.project.git("commit", "-m", "Add the sums")
    nvim.open("sums.txt", "1st\n2nd\n")
    nvim.lua(RECORD_REPORTS)
    nvim.run(done("sums.txt:1: Too short.\nsums.txt:2: Off by one."), task="/review")
    wait_for(lambda: findings(nvim) == ["Too short.", "Off by one."], "the findings")
    nvim.command("edit!")
    wait_for(lambda: findings(nvim) == ["Too short.", "Off by one."], "the findings after a reload")
    nvim.lua("vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, {})")
    wait_for(lambda: sent_messages(nvim), "a report")
    assert not any(sent_messages(nvim))
    nvim.lua(CHOOSE_ACTION, "Dismiss")
    nvim.keys("gggra")
    wait_for(lambda: findings(nvim) == ["Off by one."], "the dismissal")
    nvim.service.script(edit("sums.txt", "2nd", "3rd"), done("Counted again."))
    nvim.lua(CHOOSE_ACTION, "Fix")
    nvim.keys("jgra")
    nvim.finish()
    assert nvim.lines == ["1st", "3rd"]
    assert "Counted again." in nvim.panel
    wait_for(lambda: findings(nvim) == [], "the finding to go")
