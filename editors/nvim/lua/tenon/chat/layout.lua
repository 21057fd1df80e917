-- On a small screen, a panel below the file shrinks during a review, and grows back afterwards.
local input = require('tenon.chat.input')
local panel = require('tenon.chat.panel')
local pending = require('tenon.review.pending')
local task = require('tenon.task')

local api = vim.api

local M = {}

local TALL_SCREEN_ROWS = 40
local SHRUNK_HEIGHT = 2

---@type table<integer, integer> The heights to restore, by window.
local full_heights = {}

---The panel is needed if it asks for anything else.
---@return boolean
local function is_only_reviewing()
  return not task.question
    and vim.bo.buftype == ''
    and vim.iter(pending.reviews):any(function(review)
      return pending.entered[review.taskId] and (not task.approval or task.approval.id == review.id)
    end)
end

function M.update()
  local win = panel.window()
  if not win or not vim.wo[win].winfixheight or vim.fn.getcmdwintype() ~= '' then
    return
  end
  local should_shrink = vim.o.lines < TALL_SCREEN_ROWS and is_only_reviewing()
  if should_shrink and not full_heights[win] then
    local unused_input = input.is_empty() and input.window()
    if unused_input then
      api.nvim_win_close(unused_input, false)
    end
    full_heights[win] = api.nvim_win_get_height(win)
    api.nvim_win_set_height(win, SHRUNK_HEIGHT)
  elseif full_heights[win] and not should_shrink then
    api.nvim_win_set_height(win, full_heights[win])
    full_heights[win] = nil
  else
    return
  end
  panel.scroll_to_end(panel.following_windows())
end

return M
