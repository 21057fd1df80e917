-- Draws an offer over its buffer: changed words in their lines, and anything larger as whole lines.
local inline_diff = require('tenon.ui.inline_diff')
local line_diff = require('tenon.buffer.line_diff')
local offers = require('tenon.next_edit.offer')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.next_edit')
local MAX_WORD_CHANGES = 3 -- A line with more is easier to read as a new line.

---@alias tenon.WordChange { row: integer, from: integer, to: integer, text: string } Bytes from 0, without `to`.

---@param line string
---@return string[] words Each character between two words counts as one too.
local function split_words(line)
  local words = {}
  local start = 1
  while start <= #line do
    table.insert(words, line:match('^[%w_\128-\255]+', start) or line:sub(start, start))
    start = start + #words[#words]
  end
  return words
end

---@param offer tenon.Offer
---@return tenon.WordChange[]? changes Nil if the offer is better shown as whole lines.
local function word_changes(offer)
  if #offer.old ~= #offer.new then
    return nil
  end
  local changes = {}
  for index, line in ipairs(offer.old) do
    local old = split_words(line)
    local new = split_words(offer.new[index])
    local differences = line_diff.between(old, new, {})
    if #differences > MAX_WORD_CHANGES then
      return nil
    end
    for _, difference in ipairs(differences) do
      table.insert(changes, {
        row = offer.row + index - 1,
        from = #table.concat(old, '', 1, difference.row),
        to = #table.concat(old, '', 1, difference.row + difference.removed),
        text = table.concat(new, '', difference.new_row + 1, difference.new_row + difference.added),
      })
    end
  end
  return changes
end

---@param buf integer
---@param change tenon.WordChange
local function draw_word_change(buf, change)
  local struck = { end_col = change.to, hl_group = { 'TenonRemoved', 'TenonStruck' } }
  api.nvim_buf_set_extmark(buf, namespace, change.row, change.from, struck)
  if change.text ~= '' then
    local shown = change.text:gsub('\t', (' '):rep(vim.bo[buf].tabstop))
    local gap = change.from < change.to and ' ' or '' -- Without it, the old and the new word read as one.
    local added = { virt_text = { { gap }, { shown, 'TenonAdded' } }, virt_text_pos = 'inline' }
    api.nvim_buf_set_extmark(buf, namespace, change.row, change.to, added)
  end
end

---@param offer tenon.Offer
---@return integer rows How many it adds below its last line.
local function draw_lines(offer)
  local width = inline_diff.window_size(offer.buf)
  local rows = {}
  for _, line in ipairs(offer.new) do
    vim.list_extend(rows, inline_diff.virtual_lines(line, {}, width, vim.bo[offer.buf].tabstop, 'TenonAdded'))
  end
  local after = offer.row + #offer.old
  inline_diff.strike(offer.buf, namespace, offer.row, after)
  local added = { virt_lines = rows, virt_lines_above = after == 0 }
  api.nvim_buf_set_extmark(offer.buf, namespace, math.max(after - 1, 0), 0, added)
  if after == 0 then
    inline_diff.reveal_top(offer.buf, #rows)
    return 0
  end
  return #rows
end

---@param buf integer
function M.clear(buf)
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

---@param offer tenon.Offer
---@return integer rows How many it adds below its last line.
function M.draw(offer)
  M.clear(offer.buf)
  local changes = word_changes(offer)
  if not changes then
    return draw_lines(offer)
  end
  for _, change in ipairs(changes) do
    draw_word_change(offer.buf, change)
  end
  return 0
end

---Say beside a drawn offer what the key does.
---@param offer tenon.Offer
function M.label(offer)
  local words = 'accept next edit'
  if offer.note then
    local is_there = vim.deep_equal(api.nvim_win_get_cursor(0), { offer.row + 1, offer.column })
    words = is_there and offer.note or 'go to next edit: ' .. offer.note
  end
  local label = { virt_text = { { ' Tenon: ' .. words, 'TenonNextEdit' } }, hl_mode = 'combine' }
  api.nvim_buf_set_extmark(offer.buf, namespace, offers.lines(offer) - 1, 0, label)
end

return M
