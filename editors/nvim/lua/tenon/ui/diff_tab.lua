-- A tab page with a file's old text beside its new one.
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

---@param text string
---@return string[]
function M.lines(text)
  return vim.split(text:gsub('\r?\n$', ''), '\r?\n')
end

---@param buf integer For the right side, which gets the focus.
---@return integer old, integer new The windows.
function M.open(buf)
  vim.cmd('tab sbuffer ' .. buf)
  local new = api.nvim_get_current_win()
  local old = api.nvim_open_win(windows.scratch_buffer({}), false, { split = 'left', win = new })
  vim.wo[old].winfixbuf = true
  -- The old text means nothing alone.
  local close = vim.schedule_wrap(function()
    M.close(old)
  end)
  api.nvim_create_autocmd('WinClosed', { pattern = tostring(new), once = true, callback = close })
  return old, new
end

---@param win? integer Either side.
function M.close(win)
  if win and api.nvim_win_is_valid(win) and #api.nvim_list_tabpages() > 1 then
    vim.cmd('tabclose! ' .. api.nvim_tabpage_get_number(api.nvim_win_get_tabpage(win)))
  end
end

---@param old integer
---@param new integer
---@param before? string Nil to compare nothing.
---@param title string
function M.compare(old, new, before, title)
  local buf = api.nvim_win_get_buf(old)
  local source = vim.bo[api.nvim_win_get_buf(new)]
  vim.fn.win_execute(old, 'diffoff!')
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, 0, -1, true, M.lines(before or ''))
  vim.bo[buf].modifiable = false
  vim.bo[buf].tabstop = source.tabstop
  vim.bo[buf].syntax = source.syntax ~= '' and source.syntax or source.filetype
  vim.wo[old][0].statusline = windows.escape_statusline(title)
  vim.wo[old][0].winbar = vim.wo[new].winbar ~= '' and ' ' or '' -- Both sides start on the same row.
  if before then
    vim.fn.win_execute(old, 'diffthis')
    vim.fn.win_execute(new, 'diffthis')
  end
end

return M
