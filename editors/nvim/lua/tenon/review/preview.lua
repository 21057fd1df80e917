-- Shows a hunk's virtual lines in a window of their own, where any number can be read.
local pending = require('tenon.review.pending')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

---@param lines string[] They are coloured like the current buffer.
---@param title string
function M.show(lines, title)
  local buf = windows.scratch_buffer(lines)
  vim.bo[buf].syntax = vim.bo.filetype
  vim.bo[buf].tabstop = vim.bo.tabstop
  local win = api.nvim_open_win(buf, true, {
    relative = 'editor',
    row = 1,
    col = 1,
    width = math.max(vim.o.columns - 4, 1),
    height = math.max(vim.o.lines - 6, 1),
    style = 'minimal',
    border = 'rounded',
    title = title,
    footer = ' q closes ',
  })
  vim.cmd('setlocal nomodifiable wrap number nofoldenable')
  local function close()
    pcall(api.nvim_win_close, win, true) -- It may be closed already.
  end
  vim.keymap.set('n', 'q', close, { buffer = buf, nowait = true })
  api.nvim_create_autocmd('BufLeave', { buffer = buf, callback = vim.schedule_wrap(close) })
end

---@param hunk tenon.Hunk
function M.open(hunk)
  local is_result = pending.is_result(hunk)
  local title = is_result and ' Lines removed from %s ' or ' Lines to add to %s '
  M.show(is_result and hunk.removed or hunk.added, title:format(vim.fn.strtrans(hunk.file.path)))
end

return M
