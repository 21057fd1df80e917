-- Reaches the user's own language servers, also for files that are not open.
local async = require('tenon.core.async')
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')

local api = vim.api

local M = {}

local ATTACH_MS = 40
local ROOT_SEARCH_MS = 1000 -- A configuration may run a program to find its root.

---@type table<integer, { existed: boolean }> Buffers that were loaded for the agent alone.
local borrowed = {}
---@type table<string, table> The time of last change of each file that was borrowed and is closed again.
local released = {}
M.announced_changes = 0 -- How often the servers have been told that such a file has changed.

---@param buf? integer Without one, those of all buffers.
---@param method? string Without one, servers that are still starting count too.
---@return vim.lsp.Client[]
function M.of(buf, method)
  return vim.tbl_filter(function(client)
    return client.name ~= 'tenon' and client.name ~= 'tenon-starter' and not client:is_stopped()
  end, vim.lsp.get_clients({ bufnr = buf, method = method, _uninitialized = not method }))
end

---@param buf integer
---@return boolean
local function has_configuration(buf)
  return vim.lsp.get_configs ~= nil
    and #vim.lsp.get_configs({ enabled = true, filetype = vim.bo[buf].filetype }) > 0
end

---@param buf integer
---@return boolean
local function is_used_by_user(buf)
  return vim.bo[buf].modified or #vim.fn.win_findbuf(buf) > 0
end

---@param path string
---@return table time Empty if the file is gone.
local function change_time(path)
  return (vim.uv.fs_stat(path) or {}).mtime or {}
end

---A server remembers a file that it has seen, and Neovim does not watch the disk for it on every system.
local function announce_changes()
  local kinds = vim.lsp.protocol.FileChangeType
  for path, time in pairs(released) do
    local current = change_time(path)
    if not vim.deep_equal(current, time) then
      released[path] = current
      M.announced_changes = M.announced_changes + 1
      local change =
        { uri = vim.uri_from_fname(path), type = next(current) and kinds.Changed or kinds.Deleted }
      for _, client in ipairs(M.of(nil, 'textDocument/didOpen')) do
        client:notify('workspace/didChangeWatchedFiles', { changes = { change } })
      end
    end
  end
end

---Keep the borrowed buffers in step with the disk. Neovim checks only those in windows, and an outdated
---one would hide its file from the language servers.
local function follow_disk()
  announce_changes()
  for buf in pairs(borrowed) do
    if not api.nvim_buf_is_loaded(buf) or is_used_by_user(buf) then
      borrowed[buf] = nil
    elseif not vim.uv.fs_stat(api.nvim_buf_get_name(buf)) then
      api.nvim_buf_delete(buf, { unload = vim.bo[buf].buflisted })
    elseif vim.go.autoread then
      pcall(api.nvim_command, 'silent checktime ' .. buf)
    end
  end
end

---Close the borrowed buffers.
local function release()
  follow_disk()
  for buf, loan in pairs(borrowed) do
    if api.nvim_buf_is_loaded(buf) then
      local path = api.nvim_buf_get_name(buf)
      released[path] = change_time(path)
      borrowed[buf] = nil
      api.nvim_buf_delete(buf, { unload = loan.existed or vim.bo[buf].buflisted })
    end
  end
end

---Until the user looks at a buffer, it has no swap file. It sets no option either, since the model may
---have written its modeline.
---@param buf integer
local function keep_quiet(buf)
  vim.bo[buf].swapfile = false
  vim.bo[buf].modeline = false
  api.nvim_create_autocmd('BufWinEnter', {
    buffer = buf,
    callback = function()
      if vim.fn.win_gettype() ~= 'autocmd' then
        borrowed[buf] = nil
        pcall(api.nvim_set_option_value, 'swapfile', vim.go.swapfile, { buf = buf })
        vim.bo[buf].modeline = vim.go.modeline
        api.nvim_exec_autocmds('BufReadPost', { buffer = buf })
        return true
      end
    end,
  })
end

---Load the file unseen and unlisted, until the user looks at it or a task ends.
---@param path string
---@return integer? buf Nil if it cannot be loaded.
---@return { existed: boolean }? loan Nil if it was loaded already.
function M.borrow(path)
  local stat = vim.uv.fs_stat(path)
  if not stat or stat.type ~= 'file' or stat.size > documents.MAX_BYTES then
    return nil
  end
  local existed = vim.fn.bufexists(path) == 1
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ':.'))
  if api.nvim_buf_is_loaded(buf) then
    return buf
  end
  keep_quiet(buf)
  local loan = { existed = existed }
  borrowed[buf] = loan
  pcall(api.nvim_command, ('silent call bufload(%d)'):format(buf))
  return buf, loan
end

---Borrow a file, which stays loaded only if a server takes it up.
---@async
---@param path string
---@return integer? buf
local function load(path)
  local buf, loan = M.borrow(path)
  if not (buf and loan) then
    return buf
  end
  local served = async.wait(has_configuration(buf) and ROOT_SEARCH_MS or ATTACH_MS, function()
    return #M.of(buf) > 0
  end)
  if not api.nvim_buf_is_loaded(buf) then
    return nil
  elseif served or is_used_by_user(buf) then
    return buf
  end
  api.nvim_buf_delete(buf, { unload = loan.existed })
end

---@async
---@param uri string
---@param milliseconds integer How long its servers may take to start.
---@return integer? buf Nil if the file has no server.
function M.open(uri, milliseconds)
  follow_disk()
  local buf = documents.buffer(uri) or load(vim.uri_to_fname(uri))
  if not buf then
    return nil
  elseif vim.go.autoread and not is_used_by_user(buf) then
    pcall(api.nvim_command, 'silent checktime ' .. buf)
  end
  async.wait(milliseconds, function()
    return vim.iter(M.of(buf)):all(function(client)
      return client.initialized
    end)
  end)
  if api.nvim_buf_is_loaded(buf) and #M.of(buf) > 0 then
    return buf
  end
end

local on = autocmds.group('language_servers')
on({ 'FocusGained', 'ShellCmdPost', 'TermLeave' }, vim.schedule_wrap(follow_disk))

events.on('notice', follow_disk) -- It may tell of an undo or a merge.
events.on('server_stopped', release)
events.on('roster', function(event)
  local is_at_work = vim.iter(event.tasks):any(function(entry)
    return entry.status == 'running' or entry.status == 'waiting'
  end)
  if not is_at_work then
    release()
  end
end)

return M
