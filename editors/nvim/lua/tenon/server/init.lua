-- Starts `tenon serve`, sends it requests, and turns its notifications into events.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local executable = require('tenon.server.executable')
local notify = require('tenon.core.notify')
local options = require('tenon.core.options')
local version = require('tenon.server.version')

local M = {}

local TIMEOUT_MS = 30000
local STOPPED =
  'The server stopped (%s); see %s. Your next message starts it again, and goes on with the task.'

---@type table<string, lsp.Handler> By method. The layers above add those for the server's requests.
M.handlers = {}

---@type vim.lsp.Client?
local client
---@type fun(client: vim.lsp.Client)[]? What waits for the server, while it starts.
local on_started
---@type table Settings changed since Neovim started. They outlive the server.
local changed_settings = {}

---Turn JSON's null into nil. Neovim 0.12 gives `vim.NIL`, which counts as true.
---@param value any
---@return any
local function without_nulls(value)
  if type(value) == 'table' then
    return vim.tbl_map(without_nulls, value)
  elseif value ~= vim.NIL then
    return value
  end
end

for _, kind in ipairs({ 'event', 'state', 'review', 'roster', 'inlineEdit', 'reconnected' }) do
  M.handlers['tenon/' .. kind] = function(_, params)
    events.emit(vim.tbl_extend('keep', without_nulls(params), { type = kind }))
  end
end

---Tell of a problem that no command of the user's led to. It opens no panel.
---@param text string
local function report_problem(text)
  events.emit({ type = 'notice', level = 'warning', topic = 'server', text = text })
end

-- Neovim would show a long message with a prompt that takes the user's next key.
M.handlers['window/showMessage'] = function(_, params)
  report_problem((params.message:gsub('^Tenon: ', '')))
end

---@return table
local function settings()
  return vim.tbl_deep_extend('force', options.get().settings or {}, changed_settings)
end

---@param code integer
---@param signal integer
local function on_exit(code, signal)
  client = nil
  on_started = nil
  documents.stop()
  if vim.v.exiting == vim.NIL then
    events.emit({ type = 'server_stopped' })
    local cause = signal ~= 0 and 'signal ' .. signal or 'exit code ' .. code
    report_problem(STOPPED:format(cause, vim.lsp.log.get_filename()))
  end
end

---Ask to hear of the project's tasks. The answer comes as the event `attached`.
---@param again boolean Whether the relay has replaced a lost server.
local function attach(again)
  if not client then
    return
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('tenon/attach', vim.empty_dict(), function(err, result)
    if err then
      return report_problem(err.message)
    end
    events.emit({ type = 'attached', again = again, outlivesWindow = result.outlivesWindow })
  end)
end

events.on('reconnected', function()
  attach(true)
end)

---@param started vim.lsp.Client
local function on_init(started)
  local callbacks = on_started or {}
  client = started
  on_started = nil
  documents.start(started)
  events.emit({ type = 'server_started', client = started })
  local warning = version.warning(started)
  if warning then
    report_problem(warning)
  end
  attach(false)
  for _, callback in ipairs(callbacks) do
    callback(started)
  end
end

---@param command string[]
---@return boolean started
local function start(command)
  events.emit({ type = 'server_starting' })
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.general.positionEncodings = { 'utf-8' }
  capabilities.experimental = { tenon = { version = 1, plugin = 'nvim', release = version.RELEASE } }
  local config = {
    name = 'tenon',
    -- vim.lsp would report a crash a second time, with a prompt that takes the user's next key.
    cmd = function(dispatchers)
      local function exit_quietly(code, signal)
        dispatchers.on_exit(0, 0)
        vim.schedule_wrap(on_exit)(code, signal)
      end
      return vim.lsp.rpc.start(command, vim.tbl_extend('force', dispatchers, { on_exit = exit_quietly }))
    end,
    root_dir = vim.fn.getcwd(),
    capabilities = capabilities,
    init_options = next(settings()) and settings(),
    settings = next(settings()) and { tenon = settings() },
    handlers = M.handlers,
    on_init = on_init,
  }
  local function never()
    return false
  end
  return vim.lsp.start(config, { attach = false, reuse_client = never }) ~= nil
end

---@param running vim.lsp.Client
---@param path string
local function add_workspace_folder(running, path)
  local folder = { uri = vim.uri_from_fname(path), name = path }
  running.workspace_folders = running.workspace_folders or {}
  for _, known in ipairs(running.workspace_folders) do
    if known.uri == folder.uri then
      return
    end
  end
  table.insert(running.workspace_folders, folder)
  running:notify('workspace/didChangeWorkspaceFolders', { event = { added = { folder }, removed = {} } })
end

---@return string uri The working directory's, which chooses the workspace folder in a request.
function M.cwd_uri()
  return vim.uri_from_fname(vim.fn.getcwd())
end

---@return vim.lsp.Client? client Nil unless the server is running.
function M.client()
  return client
end

---@return boolean
function M.is_running_or_starting()
  return client ~= nil or on_started ~= nil
end

---Start the server if need be.
---@param callback? fun(client: vim.lsp.Client)
---@return boolean found False if there is no server; the user has been told.
function M.ensure(callback)
  callback = callback or function() end
  if client then
    callback(client)
  elseif on_started then
    table.insert(on_started, callback)
  else
    local command, problem = executable.find()
    if not command then
      notify.warn(problem)
    elseif start(command) then
      on_started = { callback }
    end
  end
  return M.is_running_or_starting()
end

---Join the server unasked, so that a terminal sees the buffers. A missing program is reported at first use.
function M.autostart()
  if executable.find() then
    M.ensure()
  end
end

---@param running vim.lsp.Client
---@param id? integer A request's, which may have been answered since.
local function cancel_request(running, id)
  if id and running.requests[id] and not running:is_stopped() then
    running:cancel_request(id)
  end
end

---@param method any
---@param params table
---@param on_result? fun(result: any)
---@param on_error? fun(result: nil, problem: string): boolean? The panel shows the error, unless this returns true.
---@return boolean sent
---@return fun() cancel An answer that is already on its way still comes.
function M.request(method, params, on_result, on_error)
  local folder = vim.fn.getcwd()
  local is_cancelled = false
  ---@type fun()?
  local cancel_sent
  local function on_answer(err, result)
    if err then
      local is_reported = on_error and on_error(nil, err.message)
      if not is_reported then
        events.notice(err.message)
      end
    elseif on_result then
      on_result(without_nulls(result))
    end
  end
  local sent = M.ensure(function(running)
    if is_cancelled then
      return
    end
    add_workspace_folder(running, folder)
    documents.flush()
    local _, id = running:request(method, next(params) and params or vim.empty_dict(), on_answer)
    cancel_sent = function()
      cancel_request(running, id)
    end
  end)
  local function cancel()
    is_cancelled = true
    if cancel_sent then
      cancel_sent()
    end
  end
  return sent, cancel
end

---Wait for an answer of the server. Keys that are typed meanwhile wait too, so they act on what it shows.
---@param has_come fun(): boolean
---@param timeout_ms? integer
function M.wait(has_come, timeout_ms)
  vim.wait(timeout_ms or TIMEOUT_MS, function()
    return has_come() or not M.is_running_or_starting()
  end, 5)
end

---Send a request and wait for its result.
---@param method string
---@param params table
---@return any result, string? problem The result is nil after an error or CTRL-C.
function M.await(method, params)
  local outcome
  local function finish(result, problem)
    outcome = { result = result, problem = problem }
  end
  if M.request(method, params, finish, finish) then
    M.wait(function()
      return outcome ~= nil
    end)
  end
  if outcome then
    return outcome.result, outcome.problem
  end
end

---@param name string One of the server's commands.
---@param argument table
---@return string method, table params
local function command_request(name, argument)
  local arguments = { next(argument) and argument or vim.empty_dict() }
  return 'workspace/executeCommand', { command = name, arguments = arguments }
end

---@param name string
---@param argument table
---@param on_result? fun(result: any)
---@param on_error? fun(result: nil, problem: string): boolean?
---@return boolean sent
function M.execute(name, argument, on_result, on_error)
  local method, params = command_request(name, argument)
  return (M.request(method, params, on_result, on_error))
end

---@param name string
---@param argument table
---@return any result, string? problem
function M.await_command(name, argument)
  return M.await(command_request(name, argument))
end

---Ask about the cursor's position, if the server is running. Errors are the handler's to show.
---@param method any
---@param params table
---@param handler lsp.Handler
---@return fun()? cancel
function M.request_at_cursor(method, params, handler)
  local running = client
  local uri = documents.uri(0)
  if not (running and uri) then
    return nil
  end
  local line, column = unpack(vim.api.nvim_win_get_cursor(0))
  params.textDocument = { uri = uri }
  params.position = { line = line - 1, character = column }
  local _, id = running:request(method, params, handler, vim.api.nvim_get_current_buf())
  return function()
    cancel_request(running, id)
  end
end

---Change settings until Neovim exits.
---@param changes table `vim.NIL` unsets one.
function M.configure(changes)
  changed_settings = vim.tbl_deep_extend('force', changed_settings, changes)
  if M.is_running_or_starting() then
    M.ensure(function(running)
      running.settings = { tenon = settings() }
      running:notify('workspace/didChangeConfiguration', { settings = running.settings })
    end)
  end
end

return M
