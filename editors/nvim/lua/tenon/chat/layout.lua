-- On a small screen, a panel below the file gives its rows to a review, and gets them back afterwards.
local input = require('tenon.chat.input')
local panel = require('tenon.chat.panel')
local task = require('tenon.task')
local pending = require('tenon.review.pending')

local api = vim.api

local M = {}

local TALL, LEAST_HEIGHT = 40, 2 -- rows

---@type table<integer, integer> The heights to give back, by window.
local lent = {}

---The panel is needed for whatever else it asks.
---@return boolean
local function is_reviewing()
  return not task.question
    and vim.bo.buftype == ''
    and vim.iter(pending.reviews):any(function(review)
      return pending.entered[review.task] and (not task.approval or task.approval.id == review.approval.id)
    end)
end

function M.update()
  local win = panel.window()
  if not win or not vim.wo[win].winfixheight or vim.fn.getcmdwintype() ~= '' then
    return
  end
  local lends = vim.o.lines < TALL and is_reviewing()
  if lends and not lent[win] then
    local below = input.is_empty() and input.window()
    if below then
      api.nvim_win_close(below, false)
    end
    lent[win] = api.nvim_win_get_height(win)
    api.nvim_win_set_height(win, LEAST_HEIGHT)
  elseif lent[win] and not lends then
    api.nvim_win_set_height(win, lent[win])
    lent[win] = nil
  else
    return
  end
  panel.scroll_to_end(panel.following_windows())
end

return M
