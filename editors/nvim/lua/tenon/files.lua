-- Saves, reloads and renames buffers without a prompt, a formatter or a lost place.
local patch = require('tenon.patch')
local text = require('tenon.text')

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

---Like `pcall`, with no question about another editor's swap file.
---@param load function
---@return boolean ok, any problem
function M.despite_swap_files(load, ...)
  local messages = vim.o.shortmess
  vim.opt.shortmess:append('A')
  local ok, problem = pcall(load, ...)
  vim.o.shortmess = messages
  return ok, problem
end

---Writes exactly the buffer's text. The server has just compared it with the disk.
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

---Saves as the user's own `:update` does.
---@param buf integer
function M.save(buf)
  run_in(buf, 'silent update')
end

---Reloads a buffer that has nothing unsaved, if its file holds another text.
---@param buf integer
function M.catch_up(buf)
  local path = api.nvim_buf_get_name(buf)
  if vim.bo[buf].modified or vim.fn.filereadable(path) == 0 then
    return
  end
  local encoding, data = vim.bo[buf].fileencoding, vim.fn.readblob(path)
  local on_disk = (encoding == '' or encoding == 'utf-8') and data or vim.iconv(data, encoding, 'utf-8')
  if on_disk and on_disk:gsub('^\239\187\191', '') ~= text.of(buf) then
    M.reload(buf)
  end
end

---Closes a buffer that has nothing unsaved. Its windows stay, and go back to what they showed before.
---@param buf integer
function M.dismiss(buf)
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
  local views = {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    views[win] = api.nvim_win_call(win, vim.fn.winsaveview)
  end
  patch.close_undo_step(buf)
  local ok, problem = M.despite_swap_files(run_in, buf, 'silent keepalt keepjumps edit!')
  patch.close_undo_step(buf)
  for win, view in pairs(views) do
    api.nvim_win_call(win, function()
      vim.fn.winrestview(view)
    end)
  end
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

---@param buf integer
---@param path string The file is already there.
function M.rename(buf, path)
  local old, namesake = api.nvim_buf_get_name(buf), buffer_named(path)
  if namesake then
    api.nvim_buf_delete(namesake, {}) -- refuses if it has unsaved text
  end
  run_in(buf, 'silent keepalt file ' .. vim.fn.fnameescape(vim.fn.fnamemodify(path, ':.')))
  local leftover = buffer_named(old)
  if leftover and leftover ~= buf then
    api.nvim_buf_delete(leftover, {})
  end
  if not vim.bo[buf].modified then
    return M.reload(buf)
  end
  -- After a rename `:write` refuses with "File exists". A write that writes nothing clears that.
  local nothing = api.nvim_create_autocmd('BufWriteCmd', { buffer = buf, callback = function() end })
  pcall(run_in, buf, 'silent write!')
  api.nvim_del_autocmd(nothing)
  vim.bo[buf].filetype = vim.filetype.match({ buf = buf }) or vim.bo[buf].filetype
end

return M
