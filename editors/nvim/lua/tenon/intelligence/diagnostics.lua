-- Tells the server what other sources report. vim.lsp would show it only its own diagnostics.
local async = require('tenon.core.async')
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local language_servers = require('tenon.intelligence.language_servers')

local api = vim.api

local M = {}

local PULL = 'textDocument/diagnostic'
local GATHER_MS = 30
local START_MS = 1500 -- The server waits three seconds for `tenon/diagnose`.
local PULL_MS = 400
local MAX_PULLED = 20

---@type table<integer, string> The URI under which each buffer was last reported.
local reported = {}
---@type table<integer, true>
local due = {}

---@param buf integer
---@return boolean
local function is_pulling(buf)
  for _, client in ipairs(language_servers.of(buf)) do
    for _, request in pairs(client.requests) do
      if request.method == PULL and request.bufnr == buf and request.type == 'pending' then
        return true
      end
    end
  end
  return false
end

---Neovim counts columns in bytes, which is the encoding that the plugin agrees with the server.
---@param line integer
---@param column integer
---@return lsp.Position
local function position(line, column)
  return { line = math.max(line, 0), character = math.max(column, 0) }
end

---@param diagnostic vim.Diagnostic
---@return lsp.Diagnostic
local function to_lsp(diagnostic)
  local stop = position(diagnostic.end_lnum or diagnostic.lnum, diagnostic.end_col or diagnostic.col)
  return {
    range = { start = position(diagnostic.lnum, diagnostic.col), ['end'] = stop },
    severity = diagnostic.severity --[[@as lsp.DiagnosticSeverity]],
    message = diagnostic.message,
    source = diagnostic.source,
    code = diagnostic.code,
  }
end

---@param buf integer
local function report(buf)
  local uri = api.nvim_buf_is_valid(buf) and documents.uri(buf) or nil
  if reported[buf] and reported[buf] ~= uri then
    documents.notify('tenon/diagnostics', { uri = reported[buf], diagnostics = {} })
  end
  reported[buf] = uri
  if uri then
    local found = vim.tbl_map(to_lsp, vim.diagnostic.get(buf))
    documents.notify('tenon/diagnostics', { uri = uri, diagnostics = found })
  end
end

local function report_due()
  local buffers = vim.tbl_keys(due)
  due = {}
  documents.flush()
  for _, buf in ipairs(buffers) do
    if not is_pulling(buf) then -- Otherwise the answer makes it due again.
      report(buf)
    end
  end
end

---@param buf integer
local function report_soon(buf)
  if not next(due) then
    vim.defer_fn(report_due, GATHER_MS)
  end
  due[buf] = true
end

---@param buf integer
local function pull(buf)
  ---@diagnostic disable-next-line: invisible
  local refresh = vim.lsp.diagnostic._refresh
  if refresh then -- Only it knows the providers' identifiers, without which each report would show twice.
    return pcall(refresh, buf)
  end
  for _, client in ipairs(language_servers.of(buf, PULL)) do
    client:request(PULL, { textDocument = { uri = vim.uri_from_bufnr(buf) } }, nil, buf)
  end
end

---Ask the servers that report only when asked. Neovim asks them just about a visible buffer that has
---changed, but the agent edits hidden ones, and an edit can break another file.
---@param buf integer
function M.refresh(buf)
  if #language_servers.of(buf, PULL) == 0 then
    return
  end
  local others = vim.tbl_filter(function(info)
    return info.bufnr ~= buf and #language_servers.of(info.bufnr, PULL) > 0
  end, vim.fn.getbufinfo({ bufloaded = 1 }))
  table.sort(others, function(left, right)
    return left.lastused > right.lastused
  end)
  pull(buf)
  for _, info in ipairs(vim.list_slice(others, 1, MAX_PULLED)) do
    pull(info.bufnr)
  end
end

---Answer `tenon/diagnose`. What is reported now is what counts as old after the edit.
---@async
---@param params { uri: string }
---@return { served: boolean }
function M.diagnose(params)
  local buf = language_servers.open(params.uri, START_MS)
  if buf then
    M.refresh(buf)
    async.wait(PULL_MS, function()
      return not next(due) and not is_pulling(buf)
    end)
  end
  return { served = buf ~= nil }
end

events.on('server_started', function()
  reported = {}
  local on = autocmds.group('diagnostics')
  on({ 'DiagnosticChanged', 'BufFilePost', 'BufWipeout' }, function(event)
    if event.event == 'DiagnosticChanged' or reported[event.buf] then
      report_soon(event.buf)
    end
  end)
  -- The answer "unchanged" fires no DiagnosticChanged, and the server is waiting for it.
  on('LspRequest', function(event)
    local request = event.data.request
    if request.method == PULL and request.type == 'complete' then
      report_soon(request.bufnr)
    end
  end)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local seen_clean = vim.fn.bufwinid(buf) ~= -1 and #language_servers.of(buf, 'textDocument/didOpen') > 0
    if (seen_clean or next(vim.diagnostic.count(buf))) and not is_pulling(buf) then
      report(buf)
    end
  end
end)

events.on('server_stopped', function()
  autocmds.group('diagnostics')
end)

return M
