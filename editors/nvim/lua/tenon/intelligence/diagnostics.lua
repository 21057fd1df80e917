-- Tells the server what other sources report. vim.lsp would show it only its own diagnostics.
local async = require('tenon.core.async')
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local language_servers = require('tenon.intelligence.language_servers')
local reports = require('tenon.intelligence.reports')
local server = require('tenon.server')

local api = vim.api

local M = {}

local PULL = 'textDocument/diagnostic'
local PUSH = 'textDocument/publishDiagnostics'
local GATHER_MS = 30
local MAX_PULLED = 20

---@type table<integer, string> The URI under which each buffer was last reported.
local reported = {}
---@type table<integer, true>
local due = {}
---@type table<string, lsp.PublishDiagnosticsParams> Tenon's own diagnostics, by file name.
local own = {}
local is_showing_own = false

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
  if not uri then
    return
  end
  local found, exact = reports.current(buf)
  if found then
    local version = exact and documents.version(buf) or nil
    documents.notify(
      'tenon/diagnostics',
      { uri = uri, version = version, diagnostics = vim.tbl_map(to_lsp, found) }
    )
  end
end

local function report_due()
  local buffers = vim.tbl_keys(due)
  due = {}
  documents.flush()
  for _, buf in ipairs(buffers) do
    report(buf)
  end
end

---@param buf integer
local function report_soon(buf)
  if not next(due) then
    vim.defer_fn(report_due, GATHER_MS)
  end
  due[buf] = true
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
  local now = reports.clock()
  reports.pull(buf, now)
  for _, info in ipairs(vim.list_slice(others, 1, MAX_PULLED)) do
    reports.pull(info.bufnr, now)
  end
end

---Answer `tenon/diagnose`: have a file checked against the current text of all files, and report on it.
---@async
---@param params { uri: string, waitMs: integer }
---@return { served: boolean, checked: boolean, pending?: boolean, error?: string }
function M.diagnose(params)
  local deadline = vim.uv.now() + params.waitMs
  local buf = language_servers.open(params.uri, params.waitMs)
  if not buf then
    local problem = reports.crash(documents.buffer(params.uri))
    return { served = problem ~= nil, checked = false, error = problem }
  end
  async.sleep(GATHER_MS) -- The files of other requests are loaded meanwhile, and may matter to this one.
  local since = reports.clock()
  local status, problem
  async.wait(deadline - vim.uv.now(), function()
    reports.pull(buf, since)
    status, problem = reports.status(buf, since)
    return status ~= 'pending'
  end)
  if problem then
    return { served = true, checked = false, error = problem }
  end
  if status == 'checked' then
    due[buf] = true
  end
  report_due()
  return { served = true, checked = status == 'checked', pending = status == 'pending' or nil }
end

---Show Tenon's own diagnostics. That must not pass for another server's report.
---@param params lsp.PublishDiagnosticsParams
---@param client_id integer
local function show_own(params, client_id)
  own[vim.uri_to_fname(params.uri)] = params
  is_showing_own = true
  local ok, problem = pcall(vim.lsp.handlers[PUSH], nil, params, { method = PUSH, client_id = client_id })
  is_showing_own = false
  assert(ok, problem)
end

server.handlers[PUSH] = function(_, params, context)
  show_own(params, context.client_id)
end

events.on('server_started', function(started)
  reported = {}
  own = {}
  local on = autocmds.group('diagnostics')
  on('DiagnosticChanged', function(event)
    if not is_showing_own then
      report_soon(event.buf)
    end
  end)
  on({ 'BufFilePost', 'BufWipeout' }, function(event)
    if reported[event.buf] then
      report_soon(event.buf)
    end
  end)
  -- `:edit` drops a buffer's diagnostics, while for the server the document stays open.
  on('LspAttach', function(event)
    local params = own[api.nvim_buf_get_name(event.buf)]
    if params and event.data.client_id == started.client.id then
      show_own(params, started.client.id)
    end
  end)
  reports.start(report_soon)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local seen_clean = vim.fn.bufwinid(buf) ~= -1 and #language_servers.of(buf, 'textDocument/didOpen') > 0
    if seen_clean or next(vim.diagnostic.count(buf)) then
      report(buf)
    end
  end
end)

events.on('server_stopped', function()
  autocmds.group('diagnostics')
end)

return M
