-- Starts the server on first use, and sends it commands.
local documents = require('tenon.documents')
local events = require('tenon.events')

local M = {}

---@type vim.lsp.Client?
local client
---@type fun(client: vim.lsp.Client)[]? Set while the server starts.
local waiting

---@param code integer
---@param signal integer
local function stopped(code, signal)
  client, waiting = nil, nil
  documents.stop()
  if vim.v.exiting == vim.NIL then
    events.emit({ type = 'server_stopped' })
    local cause = signal ~= 0 and 'signal ' .. signal or 'exit code ' .. code
    local log = vim.fs.joinpath(vim.fn.stdpath('log') --[[@as string]], 'lsp.log')
    events.warn(('The server stopped (%s); see %s. The next :Tenon TASK starts it again.'):format(cause, log))
  end
end

---@param command string[]
---@return boolean
local function start(command)
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.general.positionEncodings = { 'utf-8' }
  capabilities.experimental = { tenon = { version = 1 } }
  local settings = require('tenon').options.settings or {}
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
    init_options = next(settings) and settings or nil,
    handlers = vim.tbl_extend('error', require('tenon.requests'), {
      ['tenon/event'] = function(_, event)
        events.emit(event)
      end,
    }),
    on_init = function(started)
      local jobs = waiting or {}
      client, waiting = started, nil
      documents.follow(started)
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

---@param name string
---@param argument table
---@return boolean sent False if there is no server.
function M.execute(name, argument)
  local folder = vim.fn.getcwd()
  ---@param to vim.lsp.Client
  local function send(to)
    add_folder(to, folder)
    documents.flush()
    to:request('workspace/executeCommand', { command = name, arguments = { argument } }, function(err)
      if err then
        events.warn(err.message)
      end
    end)
  end
  if client then
    send(client)
  elseif waiting then
    table.insert(waiting, send)
  else
    local command, problem = require('tenon.program').find()
    if not command then
      vim.notify('Tenon: ' .. problem, vim.log.levels.WARN)
      return false
    end
    waiting = start(command) and { send } or nil
  end
  return client ~= nil or waiting ~= nil
end

return M
