-- Saves, reloads and renames buffers without a prompt, a formatter or a lost place.
local patch = require('tenon.buffer.patch')
local text = require('tenon.buffer.text')
local views = require('tenon.buffer.views')

local api = vim.api

local M = {}

---@param buf integer
---@param command string
local function run_in(buf, command)
  -- nvim_buf_call would bury the message in a traceback.
  local problem
  api.nvim_buf_call(buf, function()
    local ok, message = pcall(api.nvim_command, command)
    problem = not ok and message or nil
  end)
  if problem then
    error(problem, 0)
  end
end

---Call a function as `pcall` does, with no question about another editor's swap file.
---@param load function
---@return boolean ok, any problem
function M.ignoring_swap_files(load, ...)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append('A')
  local ok, problem = pcall(load, ...)
  vim.o.shortmess = shortmess
  return ok, problem
end

---Write exactly the buffer's text. The server has just compared it with the disk.
---@param buf integer
function M.save_exactly(buf)
  local fixed = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline = false
  local ok, problem = pcall(run_in, buf, 'silent noautocmd lockmarks write!')
  vim.bo[buf].fixendofline = fixed
  if not ok then
    error(problem, 0)
  end
  -- Autocommands may format, so language servers are told directly.
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buf })) do
    if client:supports_method('textDocument/didSave') then
      local wants_text = vim.tbl_get(client.server_capabilities, 'textDocumentSync', 'save', 'includeText')
      client:notify('textDocument/didSave', {
        textDocument = { uri = vim.uri_from_bufnr(buf) },
        text = wants_text and text.of(buf) or nil,
      })
    end
  end
end

---Save as the user's own `:update` does.
---@param buf integer
function M.save(buf)
  run_in(buf, 'silent update')
end

---@param buf integer
---@return boolean outdated Whether it has nothing unsaved, yet its file holds another text.
function M.is_outdated(buf)
  local path = api.nvim_buf_get_name(buf)
  if vim.bo[buf].modified or vim.fn.filereadable(path) == 0 then
    return false
  end
  local encoding = vim.bo[buf].fileencoding
  local data = vim.fn.readblob(path)
  local on_disk = (encoding == '' or encoding == 'utf-8') and data or vim.iconv(data, encoding, 'utf-8')
  return on_disk ~= nil and on_disk:gsub('^\239\187\191', '') ~= text.of(buf)
end

---Close a buffer that has nothing unsaved. Its windows stay, and go back to what they showed before.
---@param buf integer
function M.close(buf)
  if vim.bo[buf].modified then
    return
  end
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      local before = vim.fn.bufnr('#')
      local usable = before ~= buf and vim.fn.buflisted(before) == 1
      api.nvim_win_set_buf(win, usable and before or api.nvim_create_buf(true, false))
    end)
  end
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, {})
  end
end

---@param buf integer
function M.reload(buf)
  local restore = views.save(buf)
  patch.close_undo_step(buf)
  local ok, problem = M.ignoring_swap_files(run_in, buf, 'silent keepalt keepjumps edit!')
  patch.close_undo_step(buf)
  restore()
  if not ok then
    error(problem, 0)
  end
end

---@param path string
---@return integer?
local function buffer_named(path)
  return vim.iter(api.nvim_list_bufs()):find(function(buf)
    return api.nvim_buf_get_name(buf) == path
  end)
end

---Tell whether the file is as this buffer last read or wrote it. Only `:checktime` knows.
---@param buf integer
---@return boolean
local function is_own_file(buf)
  local has_changed = false
  local function on_changed()
    has_changed = true
    vim.v.fcs_choice = ''
  end
  local listener = api.nvim_create_autocmd('FileChangedShell', { buffer = buf, callback = on_changed })
  local autoread = vim.bo[buf].autoread
  vim.bo[buf].autoread = false
  local checked = pcall(run_in, buf, 'checktime ' .. buf)
  if autoread == nil then
    run_in(buf, 'set autoread<')
  else
    vim.bo[buf].autoread = autoread
  end
  api.nvim_del_autocmd(listener)
  return checked and not has_changed
end

---A save between the move and the news of it has brought the old name back, with the newer text.
---@param buf integer
---@param path string
local function move_late_save(buf, path)
  local old = vim.uv.fs_realpath(api.nvim_buf_get_name(buf))
  if old and old ~= vim.uv.fs_realpath(path) and is_own_file(buf) then
    vim.fn.rename(old, path)
  end
end

---Take a name away from the buffer that has it, without closing that buffer's windows.
---@param path string
---@return integer[] windows They show an empty buffer for now.
local function free_name(path)
  local buf = buffer_named(path)
  if not buf then
    return {}
  end
  local windows = vim.fn.win_findbuf(buf)
  if not vim.bo[buf].modified then
    for _, win in ipairs(windows) do
      local empty = api.nvim_create_buf(false, true)
      vim.bo[empty].bufhidden = 'wipe'
      api.nvim_win_set_buf(win, empty)
    end
  end
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, {}) -- This fails if it has unsaved text.
  end
  return windows
end

---After a rename `:write` refuses with "File exists". A write that writes nothing clears that.
---@param buf integer
local function adopt_file(buf)
  local nothing = api.nvim_create_autocmd('BufWriteCmd', { buffer = buf, callback = function() end })
  pcall(run_in, buf, 'silent write!')
  api.nvim_del_autocmd(nothing)
  vim.bo[buf].filetype = vim.filetype.match({ buf = buf }) or vim.bo[buf].filetype
end

---@param buf integer
---@param path string The file is already there.
function M.rename(buf, path)
  local old = api.nvim_buf_get_name(buf)
  local windows = free_name(path)
  move_late_save(buf, path)
  local naming = 'silent keepalt file ' .. vim.fn.fnameescape(vim.fn.fnamemodify(path, ':.'))
  assert(M.ignoring_swap_files(run_in, buf, naming))
  local leftover = buffer_named(old)
  if leftover and leftover ~= buf then
    api.nvim_buf_delete(leftover, {})
  end
  if vim.bo[buf].modified then
    adopt_file(buf)
  else
    M.reload(buf)
  end
  for _, win in ipairs(windows) do
    api.nvim_win_set_buf(win, buf)
  end
end

return M
