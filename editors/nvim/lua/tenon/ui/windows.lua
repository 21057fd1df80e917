-- Finds windows and makes buffers for them. A file opens in a window that is meant for files, never the panel's.
local api = vim.api

local M = {}

---@param buf integer
---@return integer? win The buffer's window in this tab page.
function M.showing(buf)
  local win = api.nvim_buf_is_loaded(buf) and vim.fn.bufwinid(buf) or -1
  return win ~= -1 and win or nil
end

---Make a buffer that lasts as long as its window. Undo cannot empty it, and its text sets no options.
---@param lines string[]
---@return integer buf
function M.scratch_buffer(lines)
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].modeline = false
  vim.bo[buf].undolevels = -1
  api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].undolevels = vim.go.undolevels
  return buf
end

---Escape text for a status line, where `%` starts an item.
---@param text string
---@return string
function M.escape_statusline(text)
  local printable = vim.fn.strtrans((text:gsub('%z', '\n')))
  return (printable:gsub('%%', '%%%%'))
end

---@param win integer
---@return boolean
local function is_for_files(win)
  return win ~= 0
    and vim.bo[api.nvim_win_get_buf(win)].buftype == ''
    and api.nvim_win_get_config(win).relative == ''
    and not vim.wo[win].winfixbuf
end

---Go to a buffer, so that CTRL-O leads back.
---@param buf integer
function M.enter(buf)
  if api.nvim_get_current_buf() ~= buf then
    local previous = vim.fn.win_getid(vim.fn.winnr('#'))
    local candidates = { api.nvim_get_current_win(), previous, unpack(api.nvim_tabpage_list_wins(0)) }
    local win = M.showing(buf) or vim.iter(candidates):find(is_for_files)
    if win then
      api.nvim_set_current_win(win)
    else
      vim.cmd('topleft new')
    end
  end
  vim.cmd("normal! m'")
  if api.nvim_get_current_buf() ~= buf then
    vim.bo[buf].buflisted = true
    vim.cmd('silent hide buffer ' .. buf)
  end
end

return M
