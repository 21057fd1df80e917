-- Reaches the user's own language servers, also for files that are not open.
local async = require('tenon.core.async')
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local files = require('tenon.buffer.files')

local api = vim.api

local M = {}

local ATTACH_MS = 40
local ROOT_SEARCH_MS = 1000 -- A configuration may run a program to find its root.

---@type table<integer, true> Buffers that were loaded for the agent alone.
local borrowed = {}

---@param buf integer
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

---Keep the borrowed buffers in step with the disk. Neovim checks only those in windows, and an outdated
---one would hide its file from the language servers.
local function follow_disk()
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

---The model may have written the file, so it sets no option until the user looks at it.
---@param buf integer
local function defer_modelines(buf)
  vim.bo[buf].modeline = false
  api.nvim_create_autocmd('BufWinEnter', {
    buffer = buf,
    callback = function()
      if vim.fn.win_gettype() ~= 'autocmd' then
        vim.bo[buf].modeline = vim.go.modeline
        api.nvim_exec_autocmds('BufReadPost', { buffer = buf })
        return true
      end
    end,
  })
end

---Load the file unseen and unlisted. It stays loaded only if a server takes it up.
---@async
---@param path string
---@return integer? buf
local function load(path)
  local stat = vim.uv.fs_stat(path)
  if not stat or stat.type ~= 'file' or stat.size > documents.MAX_BYTES then
    return nil
  end
  local existed = vim.fn.bufexists(path) == 1
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ':.'))
  if api.nvim_buf_is_loaded(buf) then
    return buf
  end
  defer_modelines(buf)
  files.ignoring_swap_files(api.nvim_command, ('silent call bufload(%d)'):format(buf))
  local served = async.wait(has_configuration(buf) and ROOT_SEARCH_MS or ATTACH_MS, function()
    return #M.of(buf) > 0
  end)
  if not api.nvim_buf_is_loaded(buf) then
    return nil
  elseif served or is_used_by_user(buf) then
    borrowed[buf] = true
    return buf
  end
  api.nvim_buf_delete(buf, { unload = existed })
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

return M
