-- Shows an offer to the user in the current window: as a diff, and with a hint while that is out of sight.
local diff = require('tenon.next_edit.diff')
local hint = require('tenon.next_edit.hint')
local offers = require('tenon.next_edit.offer')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

---@type { offer: tenon.Offer, rows_below: integer }?
local shown

---@return boolean
local function is_on_screen()
  if not shown or shown.offer.buf ~= api.nvim_get_current_buf() then
    return false
  end
  local first, last = offers.lines(shown.offer)
  local is_unfolded = vim.fn.foldclosed(first) == -1 and vim.fn.foldclosed(last) == -1
  local info = vim.fn.getwininfo(api.nvim_get_current_win())[1]
  local bottom = info.winrow + info.winbar + info.height - 1
  local top_row = vim.fn.screenpos(0, first, shown.offer.column + 1).row
  local last_row = last == first and top_row or vim.fn.screenpos(0, last, 1).row
  return is_unfolded and top_row > 0 and last_row > 0 and last_row + shown.rows_below <= bottom
end

---Tell whether the key accepts the offer. Otherwise it goes there, so that nothing is accepted unseen.
---@param offer tenon.Offer
---@return boolean
function M.is_ready(offer)
  local first, last = offers.lines(offer)
  local line = vim.fn.line('.')
  local is_there = api.nvim_get_current_buf() == offer.buf and first <= line and line <= last
  -- An offer that is taller than the window is never wholly on the screen.
  return not offer.note and (is_on_screen() or (is_there and offer.visited == true))
end

---@param offer tenon.Offer
---@return string
local function directions(offer)
  local line = offers.lines(offer)
  if offer.buf ~= api.nvim_get_current_buf() then
    local name = vim.fn.strtrans(vim.fn.fnamemodify(api.nvim_buf_get_name(offer.buf), ':t'))
    return ('→ Tenon: go to next edit in %s, line %d'):format(name == '' and '[No Name]' or name, line)
  end
  return ('%s Tenon: go to next edit, line %d'):format(line < vim.fn.line('.') and '↑' or '↓', line)
end

function M.hide()
  hint.hide()
  if shown then
    diff.clear(shown.offer.buf)
  end
  shown = nil
end

---@param offer tenon.Offer
function M.show(offer)
  if not M.shows(offer) then
    M.hide()
  end
  shown = { offer = offer, rows_below = diff.draw(offer) }
  if M.is_ready(offer) or is_on_screen() then
    diff.label(offer)
    hint.hide()
  else
    hint.show(directions(offer))
  end
end

---@param offer tenon.Offer
---@return boolean
function M.shows(offer)
  return shown ~= nil and shown.offer == offer
end

---Take the cursor to the offer. CTRL-O leads back.
---@param offer tenon.Offer
function M.go_to(offer)
  offer.visited = true
  windows.enter(offer.buf)
  local first, last = offers.lines(offer)
  for line = last, first, -1 do
    vim.cmd(('keepjumps normal! %dGzv'):format(line))
  end
  api.nvim_win_set_cursor(0, { first, offer.column })
  vim.fn.winline() -- Scrolls to the cursor.
  for _, scroll in ipairs({ 'zz', 'zt' }) do
    if not is_on_screen() then
      vim.cmd('normal! ' .. scroll)
    end
  end
end

return M
