-- A tab page with a file's old text beside its new one.
local panel = require('tenon.chat.panel')

local api = vim.api

local M = {}

---@param text string
---@return string[]
function M.lines(text)
  return text == '' and {} or vim.split(text:gsub('\r?\n$', ''), '\r?\n')
end

---@param buf integer For the right side, which gets the focus.
---@return integer old, integer new The windows.
function M.open(buf)
  vim.cmd('tab sbuffer ' .. buf)
  local new, blank = api.nvim_get_current_win(), api.nvim_create_buf(false, true)
  vim.bo[blank].bufhidden, vim.bo[blank].modeline = 'wipe', false
  local old = api.nvim_open_win(blank, false, { split = 'left', win = new })
  vim.wo[old].winfixbuf = true
  -- The old text means nothing alone.
  api.nvim_create_autocmd('WinClosed', {
    pattern = tostring(new),
    once = true,
    callback = vim.schedule_wrap(function()
      M.close(old)
    end),
  })
  return old, new
end

---@param win integer Either side.
function M.close(win)
  if api.nvim_win_is_valid(win) and #api.nvim_list_tabpages() > 1 then
    vim.cmd('tabclose! ' .. api.nvim_tabpage_get_number(api.nvim_win_get_tabpage(win)))
  end
end

---@param old integer
---@param new integer
---@param before? string Nil to compare nothing.
---@param title string
function M.compare(old, new, before, title)
  local buf = api.nvim_win_get_buf(old)
  api.nvim_win_call(old, function()
    vim.cmd('diffoff!')
  end)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, 0, -1, true, M.lines(before or ''))
  local source = vim.bo[api.nvim_win_get_buf(new)]
  vim.bo[buf].modifiable, vim.bo[buf].tabstop = false, source.tabstop
  vim.bo[buf].syntax = source.syntax ~= '' and source.syntax or source.filetype
  vim.wo[old][0].statusline = panel.escape_statusline(title)
  for _, win in ipairs(before and { old, new } or {}) do
    api.nvim_win_call(win, vim.cmd.diffthis)
  end
end

return M
