-- Starts the server on first use, and sends it commands.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')

local M = {}

local TIMEOUT_MS = 30000

---@type vim.lsp.Client?
local client
---@type fun(client: vim.lsp.Client)[]? Set while the server starts.
local waiting
---@type table Settings changed since Neovim started. They outlive the server.
local changed = {}
local listening = false

---@return table
local function settings()
  return vim.tbl_deep_extend('force', require('tenon.core.options').get().settings or {}, changed)
end

---@param code integer
---@param signal integer
local function stopped(code, signal)
  client, waiting = nil, nil
  documents.stop()
  if vim.v.exiting == vim.NIL then
    events.emit({ type = 'server_stopped' })
    local cause = signal ~= 0 and 'signal ' .. signal or 'exit code ' .. code
    local log = vim.fs.joinpath(vim.fn.stdpath('log') --[[@as string]], 'lsp.log')
    events.warn(
      ('The server stopped (%s); see %s. Your next message starts it again, and goes on with the task.'):format(
        cause,
        log
      )
    )
  end
end

local function connect_listeners()
  listening = true
  require('tenon.chat') -- A code action can start a task before any :Tenon.
  require('tenon.review').setup()
  require('tenon.server.file_writes').setup()
  require('tenon.suggest').setup()
  require('tenon.next_edit').setup()
  require('tenon.intelligence').setup()
end

---@param command string[]
---@return boolean
local function start(command)
  if not listening then
    connect_listeners()
  end
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.general.positionEncodings = { 'utf-8' }
  capabilities.experimental = { tenon = { version = 1 } }
  return vim.lsp.start({
    name = 'tenon',
    -- vim.lsp would report a crash a second time, with a prompt that takes the user's next key.
    cmd = function(dispatchers)
      local quiet = vim.tbl_extend('force', dispatchers, {
        on_exit = function(code, signal)
          dispatchers.on_exit(0, 0)
          vim.schedule(function()
            stopped(code, signal)
          end)
        end,
      })
      return vim.lsp.rpc.start(command, quiet)
    end,
    root_dir = vim.fn.getcwd(),
    capabilities = capabilities,
    init_options = next(settings()) and settings() or nil,
    settings = next(settings()) and { tenon = settings() } or nil,
    handlers = vim.tbl_extend('error', require('tenon.requests'), {
      ['tenon/event'] = function(_, event)
        events.emit(event)
      end,
      ['tenon/state'] = function(_, state)
        events.emit(vim.tbl_extend('force', state, { type = 'state' }))
      end,
    }),
    on_init = function(started)
      local jobs = waiting or {}
      client, waiting = started, nil
      documents.follow(started)
      events.emit({ type = 'server_started' })
      for _, job in ipairs(jobs) do
        job(started)
      end
    end,
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  }) ~= nil
end

---@param to vim.lsp.Client
---@param folder string
local function add_folder(to, folder)
  local entry = { uri = vim.uri_from_fname(folder), name = folder }
  to.workspace_folders = to.workspace_folders or {}
  for _, known in ipairs(to.workspace_folders) do
    if known.uri == entry.uri then
      return
    end
  end
  table.insert(to.workspace_folders, entry)
  to:notify('workspace/didChangeWorkspaceFolders', { event = { added = { entry }, removed = {} } })
end

---@return { uri: string } params Those that choose the working directory as the folder.
function M.folder_params()
  return { uri = vim.uri_from_fname(vim.fn.getcwd()) }
end

---@return vim.lsp.Client? client None unless the server is running.
function M.client()
  return client
end

---@return boolean
function M.is_running_or_starting()
  return client ~= nil or waiting ~= nil
end

---Starts the server if need be.
---@param callback? fun(client: vim.lsp.Client)
---@return boolean found False if there is no server; the user has been told.
function M.ensure(callback)
  callback = callback or function() end
  if client then
    callback(client)
  elseif waiting then
    table.insert(waiting, callback)
  else
    local command, problem = require('tenon.server.executable').find()
    if not command then
      vim.notify('Tenon: ' .. problem, vim.log.levels.WARN)
      return false
    end
    waiting = start(command) and { callback } or nil
  end
  return M.is_running_or_starting()
end

---@param method string
---@param params table
---@param callback? fun(result: any) Not called after an error, which the user is shown.
---@param failed? fun() Called then instead.
---@return boolean sent
function M.request(method, params, callback, failed)
  local folder = vim.fn.getcwd()
  return M.ensure(function(to)
    add_folder(to, folder)
    documents.flush()
    ---@diagnostic disable-next-line: param-type-mismatch
    to:request(method, next(params) and params or vim.empty_dict(), function(err, result)
      if err then
        if failed then
          failed()
        end
        events.warn(err.message)
      elseif callback then
        callback(result)
      end
    end)
  end)
end

---Waits for the answer. A window or a list that opened later would take keys meant for something else.
---@param method string
---@param params table
---@return any result Nil after an error or CTRL-C.
function M.await(method, params)
  local result, ended
  local function take(given)
    result, ended = given, true
  end
  if M.request(method, params, take, take) then
    vim.wait(TIMEOUT_MS, function()
      return ended or not M.is_running_or_starting()
    end, 5)
  end
  return result
end

---@param name string
---@param argument table
---@param callback? fun(result: any)
---@param failed? fun()
---@return boolean sent
function M.execute(name, argument, callback, failed)
  local arguments = { next(argument) and argument or vim.empty_dict() }
  return M.request('workspace/executeCommand', { command = name, arguments = arguments }, callback, failed)
end

---Changes settings until Neovim exits.
---@param changes table `vim.NIL` unsets one.
function M.configure(changes)
  changed = vim.tbl_deep_extend('force', changed, changes)
  local function tell(to)
    to.settings = { tenon = settings() }
    to:notify('workspace/didChangeConfiguration', { settings = to.settings })
  end
  if M.is_running_or_starting() then
    M.ensure(tell)
  end
end

return M
