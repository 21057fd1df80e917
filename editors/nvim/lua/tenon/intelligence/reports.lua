-- Knows which text each language server's latest diagnostics are about. vim.diagnostic does not keep that.
local autocmds = require('tenon.core.autocmds')
local language_servers = require('tenon.intelligence.language_servers')
local server = require('tenon.server')

local api = vim.api

local M = {}

local PULL = 'textDocument/diagnostic'
local PUSH = 'textDocument/publishDiagnostics'
local RETRYABLE = {
  vim.lsp.protocol.ErrorCodes.ContentModified,
  vim.lsp.protocol.ErrorCodes.ServerCancelled,
}

---@alias tenon.CheckStatus 'checked'|'pending'|'unknown' A server that pushes may or may not have more to say.

---@class tenon.Report A server's latest word on a buffer.
---@field client vim.lsp.Client
---@field version integer The buffer's version, as vim.lsp numbers it.
---@field exact boolean False if the server named no version, so that this is the one at its arrival.
---@field clock integer When it was pushed or asked for.
---@field problem? string The error with which the server answered.

---@type table<integer, table<integer, tenon.Report>> By buffer, then by client.
local reports = vim.defaulttable(function()
  return {}
end)
---@type table<integer, table<integer, integer>> The clock at the latest pull, by buffer, then by client.
local pulled = vim.defaulttable(function()
  return {}
end)
---@type table<integer, vim.lsp.Client> The clients whose handlers are wrapped.
local watched = {}
---@type table<integer, string> By buffer, the name of its server that has crashed.
local crashed = {}
local versions = vim.lsp.util.buf_versions
local clock = 0
local last_versions = {}

---Return a number that grows whenever a language server's text of any buffer has changed.
---@return integer
function M.clock()
  local current = { on_disk = language_servers.announced_changes }
  for _, client in ipairs(language_servers.of(nil)) do
    for buf in pairs(client.attached_buffers) do
      current[buf] = versions[buf]
    end
  end
  if not vim.deep_equal(current, last_versions) then
    last_versions = current
    clock = clock + 1
  end
  return clock
end

---@param client vim.lsp.Client
---@param buf integer
---@return boolean
local function is_pulling(client, buf)
  return vim.iter(vim.tbl_values(client.requests)):any(function(request)
    return request.method == PULL and request.bufnr == buf and request.type == 'pending'
  end)
end

---@param client vim.lsp.Client
---@param buf integer
---@return boolean
local function offers_pull(client, buf)
  return client.initialized == true and client:supports_method(PULL, buf)
end

---@param report tenon.Report
---@param buf integer
---@return boolean
local function is_outdated(report, buf)
  return report.version ~= versions[buf] or report.problem ~= nil or report.client:is_stopped()
end

---@param report? tenon.Report
---@param buf integer
---@param since integer
---@return boolean
local function is_recent(report, buf, since)
  return report ~= nil and report.clock >= since and report.version == versions[buf]
end

---A client has a namespace for what it pushes, and one for each provider that it is asked through.
---@param client vim.lsp.Client
---@param diagnostic vim.Diagnostic
---@return boolean
local function is_from(client, diagnostic)
  local name = vim.diagnostic.get_namespace(diagnostic.namespace).name .. '.'
  return name:find(('.%s.%d.'):format(client.name, client.id), 1, true) ~= nil
end

---Tenon's own diagnostics, such as a review's findings, are no problems to report to it.
---@param diagnostic vim.Diagnostic
---@return boolean
local function is_from_others(diagnostic)
  local tenon = server.client()
  return not (tenon and is_from(tenon, diagnostic))
end

---Ask the servers that report only when asked, unless they have been asked since that time.
---@param buf integer
---@param since integer A value of the clock.
function M.pull(buf, since)
  for _, client in ipairs(language_servers.of(buf, PULL)) do
    local is_asked = is_pulling(client, buf) and (pulled[buf][client.id] or 0) >= since
    if not is_asked and not is_recent(reports[buf][client.id], buf, since) then
      ---@diagnostic disable-next-line: invisible
      local refresh = vim.lsp.diagnostic._refresh
      if refresh then -- Only it knows the providers' identifiers, without which each report would show twice.
        pcall(refresh, buf, client.id)
      else
        client:request(PULL, { textDocument = { uri = vim.uri_from_bufnr(buf) } }, nil, buf)
      end
    end
  end
end

---Tell how far one server has come with a buffer.
---@param client vim.lsp.Client
---@param buf integer
---@param since integer A value of the clock. A change to another file outdates a report from before it.
---@return tenon.CheckStatus? status Nil if no report is expected of it, as of a formatter.
local function status_of(client, buf, since)
  local report = reports[buf][client.id]
  if not client.initialized or is_pulling(client, buf) then
    return 'pending'
  elseif is_recent(report, buf, since) then
    return report.exact and 'checked' or 'unknown'
  elseif offers_pull(client, buf) then
    return 'pending'
  elseif report then
    return (report.exact and report.version ~= versions[buf]) and 'pending' or 'unknown'
  end
  return client:supports_method('textDocument/definition', buf) and 'pending' or nil
end

---@param buf? integer
---@return string? problem Set if one of the buffer's servers has crashed and has not been started again.
function M.crash(buf)
  if crashed[buf] then
    return ('The language server %s has crashed; see %s.'):format(crashed[buf], vim.lsp.log.get_filename())
  end
end

---Tell how far the slowest of a buffer's servers has come.
---@param buf integer
---@param since integer
---@return tenon.CheckStatus status, string? problem
function M.status(buf, since)
  if crashed[buf] then
    return 'unknown', M.crash(buf)
  end
  local seen = {}
  for _, client in ipairs(language_servers.of(buf)) do
    local report = reports[buf][client.id]
    if is_recent(report, buf, since) and report.problem then
      return 'unknown', ('The language server %s failed: %s'):format(client.name, report.problem)
    end
    seen[status_of(client, buf, since) or 'silent'] = true
  end
  if seen.pending then
    return 'pending'
  end
  return (seen.checked and not seen.unknown) and 'checked' or 'unknown'
end

---@param buf integer
---@return vim.Diagnostic[]? diagnostics Those not known to be about an older text. Nil if that leaves none
---while a server is behind, since the buffer would then look clean.
---@return boolean? exact Whether its servers have all named the current text.
function M.current(buf)
  if not api.nvim_buf_is_loaded(buf) then
    reports[buf] = nil
  end
  local found = vim.tbl_filter(is_from_others, vim.diagnostic.get(buf))
  local is_behind = false
  local exact = next(reports[buf]) ~= nil
  for _, report in pairs(reports[buf]) do
    if is_outdated(report, buf) or is_pulling(report.client, buf) then
      is_behind = true
      found = vim.tbl_filter(function(diagnostic)
        return not is_from(report.client, diagnostic)
      end, found)
    end
    exact = exact and report.exact
  end
  if #found > 0 or not is_behind then
    return found, exact and not is_behind
  end
end

---Call `after` each time that a client's own handler has taken a message.
---@param client vim.lsp.Client
---@param method string
---@param after lsp.Handler
local function listen(client, method, after)
  local own = client.handlers[method]
  -- The table may be shared with the configuration, and so with other clients.
  client.handlers = vim.tbl_extend('force', client.handlers, {
    [method] = function(err, result, context, ...)
      local handler = own or vim.lsp.handlers[method]
      handler(err, result, context, ...)
      after(err, result, context)
    end,
  })
end

---@param client vim.lsp.Client
---@param on_report fun(buf: integer)
local function watch(client, on_report)
  if watched[client.id] then
    return
  end
  watched[client.id] = client
  listen(client, PULL, function(err, _, context)
    local buf = context.bufnr --[[@as integer]]
    if not (err and vim.list_contains(RETRYABLE, err.code)) then
      reports[buf][client.id] = {
        client = client,
        version = context.version,
        exact = true,
        clock = pulled[buf][client.id] or 0,
        problem = err and err.message,
      }
      on_report(buf)
    end
  end)
  listen(client, PUSH, function(_, params)
    local path = vim.uri_to_fname(params.uri)
    local buf = vim.fn.bufloaded(path) == 1 and vim.fn.bufadd(path)
    if buf and not offers_pull(client, buf) then
      local exact = type(params.version) == 'number'
      local version = exact and params.version or versions[buf]
      reports[buf][client.id] = { client = client, version = version, exact = exact, clock = M.clock() }
      on_report(buf)
    end
  end)
end

---Begin to follow the language servers' reports.
---@param on_report fun(buf: integer) Called for each one, also if it changes nothing.
function M.start(on_report)
  local on = autocmds.group('reports')
  on('LspAttach', function(event)
    for id, report in pairs(reports[event.buf]) do
      if report.client:is_stopped() then
        reports[event.buf][id] = nil
      end
    end
    for _, client in ipairs(language_servers.of(event.buf)) do
      watch(client, on_report)
      if client.name == crashed[event.buf] then
        crashed[event.buf] = nil
      end
    end
  end)
  on('LspDetach', function(event)
    local client = watched[event.data.client_id]
    ---@diagnostic disable-next-line: invisible
    if client and client:is_stopped() and not client._is_stopping then
      crashed[event.buf] = client.name
    end
  end)
  on('LspRequest', function(event)
    local request = event.data.request
    if request.method == PULL and request.type == 'pending' then
      pulled[request.bufnr][event.data.client_id] = M.clock()
    end
  end)
  -- vim.lsp would give a reloaded text a version that it has used before.
  on('BufReadPre', function(event)
    versions[event.buf] = api.nvim_buf_get_changedtick(event.buf) + 1
  end)
  on('BufWipeout', function(event)
    reports[event.buf] = nil
    pulled[event.buf] = nil
    crashed[event.buf] = nil
  end)
  for _, client in ipairs(language_servers.of(nil)) do
    watch(client, on_report)
    for buf in pairs(client.attached_buffers) do
      -- What a server has pushed before is taken to be about the current text, and is outdated with it.
      local has_pushed = #vim.diagnostic.get(
          buf,
          { namespace = vim.lsp.diagnostic.get_namespace(client.id) }
        ) > 0
      if has_pushed and not reports[buf][client.id] then
        reports[buf][client.id] = { client = client, version = versions[buf], exact = false, clock = 0 }
      end
    end
  end
end

return M
