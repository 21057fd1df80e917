-- Stands in for the server until that runs, so that the first `gra` on a diagnostic already offers a fix.
local documents = require('tenon.server.documents')
local server = require('tenon.server')

local M = {}

local NAME = 'tenon-starter'

local CAPABILITIES = { codeActionProvider = true, positionEncoding = 'utf-8' }

local was_asked = false

local function retire()
  for _, client in ipairs(vim.lsp.get_clients({ name = NAME })) do
    client:stop()
  end
end

---@param params lsp.CodeActionParams
---@param reply fun(error: nil, actions: table)
local function forward(params, reply)
  local function none()
    reply(nil, {})
  end
  local function pass(actions)
    reply(nil, actions)
  end
  -- A light bulb asks all the time, and is no reason to start a process.
  if server.client() or params.context.triggerKind == vim.lsp.protocol.CodeActionTriggerKind.Automatic then
    return none()
  end
  was_asked = true
  if not server.request('textDocument/codeAction', params, pass, none) then
    none()
  end
end

---@param dispatchers vim.lsp.rpc.Dispatchers
---@return vim.lsp.rpc.PublicClient
local function connect(dispatchers)
  local closing, count = false, 0
  local function terminate()
    closing = true
    dispatchers.on_exit(0, 0)
  end
  return {
    request = function(method, params, callback, answered)
      count = count + 1
      local id = count
      local reply = vim.schedule_wrap(function(_, result)
        if answered then
          answered(id)
        end
        callback(nil, result)
      end)
      if method == 'textDocument/codeAction' then
        forward(params --[[@as lsp.CodeActionParams]], reply)
      else
        reply(nil, method == 'initialize' and { capabilities = CAPABILITIES } or nil)
      end
      return true, id
    end,
    notify = function(method)
      if method == 'exit' then
        terminate()
      end
      return true
    end,
    is_closing = function()
      return closing
    end,
    terminate = terminate,
  }
end

---@param buf integer
function M.attach(buf)
  local is_file = vim.api.nvim_buf_is_loaded(buf) and vim.startswith(documents.uri(buf) or '', 'file:')
  if is_file and not server.client() then
    vim.lsp.start({
      name = NAME,
      cmd = connect,
      commands = {
        ['tenon.task'] = function(command)
          server.execute('tenon.task', command.arguments[1] --[[@as table]])
          retire()
        end,
      },
    }, { bufnr = buf })
  end
end

require('tenon.core.events').listen(function(event)
  if event.type ~= 'server_started' then
    return
  elseif not was_asked then
    return retire()
  end
  -- It has yet to answer. Neovim awaits one answer for each attached client, and the server is now one of them.
  for _, client in ipairs(vim.lsp.get_clients({ name = NAME })) do
    for _, buf in ipairs(vim.tbl_keys(client.attached_buffers)) do
      vim.lsp.buf_detach_client(buf, client.id)
    end
  end
end)

return M
