-- Stands in for the server until that runs, so that the first `gra` on a diagnostic already offers a fix.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local server = require('tenon.server')

local M = {}

local NAME = 'tenon-starter'
local CAPABILITIES = { codeActionProvider = true, positionEncoding = 'utf-8' }

local was_asked = false

local function stop()
  for _, client in ipairs(vim.lsp.get_clients({ name = NAME })) do
    client:stop()
  end
end

---@param params lsp.CodeActionParams
---@param reply fun(actions?: table)
local function forward(params, reply)
  -- A light bulb asks all the time, and is no reason to start a process.
  if server.client() or params.context.triggerKind == vim.lsp.protocol.CodeActionTriggerKind.Automatic then
    return reply()
  end
  was_asked = true
  if not server.request('textDocument/codeAction', params, reply, reply) then
    reply()
  end
end

---@param dispatchers vim.lsp.rpc.Dispatchers
---@return vim.lsp.rpc.PublicClient
local function connect(dispatchers)
  local is_closing = false
  local last_id = 0
  local function terminate()
    is_closing = true
    dispatchers.on_exit(0, 0)
  end
  return {
    request = function(method, params, callback, on_answered)
      last_id = last_id + 1
      local id = last_id
      local reply = vim.schedule_wrap(function(result)
        if on_answered then
          on_answered(id)
        end
        callback(nil, result or {})
      end)
      if method == 'textDocument/codeAction' then
        forward(params --[[@as lsp.CodeActionParams]], reply)
      else
        reply(method == 'initialize' and { capabilities = CAPABILITIES })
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
      return is_closing
    end,
    terminate = terminate,
  }
end

---@param command lsp.Command
local function start_task(command)
  server.execute('tenon.task', command.arguments[1] --[[@as table]])
  stop()
end

---@param buf integer
function M.attach(buf)
  local is_file = vim.api.nvim_buf_is_loaded(buf) and vim.startswith(documents.uri(buf) or '', 'file:')
  if is_file and not server.client() then
    vim.lsp.start({ name = NAME, cmd = connect, commands = { ['tenon.task'] = start_task } }, { bufnr = buf })
  end
end

events.on('server_started', function()
  if not was_asked then
    return stop()
  end
  -- It has yet to answer. Neovim awaits one answer for each attached client, and the server is now one of them.
  for _, client in ipairs(vim.lsp.get_clients({ name = NAME })) do
    for _, buf in ipairs(vim.tbl_keys(client.attached_buffers)) do
      vim.lsp.buf_detach_client(buf, client.id)
    end
  end
end)

return M
