-- A few words beside the cursor's line. They float, since an extmark would show in each window of the buffer.
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

---@type { win: integer, text: string, row: integer, col: integer, tab: integer }?
local shown

---Return a place after the end of the cursor's line, or else at the right edge of a row next to the cursor's.
---@param width integer
---@return integer row, integer col On the screen, from 0.
local function place_for(width)
  local info = vim.fn.getwininfo(api.nvim_get_current_win())[1]
  local right = info.wincol - 1 + info.width
  local line_end = vim.fn.screenpos(0, vim.fn.line('.'), vim.fn.col('$'))
  if line_end.row > 0 and line_end.col + 1 + width <= right and vim.fn.foldclosed('.') == -1 then
    return line_end.row - 1, line_end.col + 1
  end
  local row = info.winrow - 1 + info.winbar + vim.fn.winline() - 1
  return row + (vim.fn.winline() < info.height and 1 or -1), math.max(right - width, 0)
end

function M.hide()
  if shown then
    pcall(api.nvim_win_close, shown.win, true) -- The user may have closed it, as by :only.
  end
  shown = nil
end

---@param text string
function M.show(text)
  local width = api.nvim_strwidth(text)
  local tab = api.nvim_get_current_tabpage()
  local row, col = place_for(width)
  local wanted = { win = shown and shown.win, text = text, row = row, col = col, tab = tab }
  if shown and vim.deep_equal(shown, wanted) and api.nvim_win_is_valid(shown.win) then
    return
  end
  M.hide()
  wanted.win = api.nvim_open_win(windows.scratch_buffer({ text }), false, {
    relative = 'editor',
    row = row,
    col = col,
    width = width,
    height = 1,
    style = 'minimal',
    border = 'none',
    focusable = false,
    noautocmd = true,
  })
  vim.wo[wanted.win].winhighlight = 'NormalFloat:TenonNextEdit'
  shown = wanted
end

return M
