-- Keeps each window's cursor at its place in the text while a buffer is read again.
local line_diff = require('tenon.buffer.line_diff')

local api = vim.api

local M = {}

---A cursor stays with the text after it, if only what is before it has changed.
---@param column integer
---@param old string
---@param new string
---@return integer
local function moved_column(column, old, new)
  local is_moved = not vim.startswith(new, old:sub(1, column + 1)) and vim.endswith(new, old:sub(column + 1))
  return is_moved and column + #new - #old or column
end

---@param buf integer
---@return fun() restore
function M.save(buf)
  local old = api.nvim_buf_get_lines(buf, 0, -1, true)
  local views = {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    views[win] = api.nvim_win_call(win, vim.fn.winsaveview)
  end
  return function()
    local new = api.nvim_buf_get_lines(buf, 0, -1, true)
    local changes = line_diff.between(old, new)
    for win, view in pairs(views) do
      local line = math.min(line_diff.moved(changes, view.lnum - 1, true) + 1, #new)
      local column = moved_column(view.col, old[view.lnum], new[line])
      view.curswant = column == view.col and view.curswant or nil
      view.lnum = line
      view.col = column
      view.topline = line_diff.moved(changes, view.topline - 1, false) + 1
      api.nvim_win_call(win, function()
        vim.fn.winrestview(view)
      end)
    end
  end
end

return M
