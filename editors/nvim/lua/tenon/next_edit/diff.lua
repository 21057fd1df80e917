-- Draws an offer over its buffer: changed words in their lines, and anything larger as whole lines.
local line_diff = require('tenon.buffer.line_diff')
local virtual_lines = require('tenon.ui.virtual_lines')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.next_edit')
local MAX_WORD_CHANGES = 3 -- in a line; more are easier to read as a new line
local LABEL = { { ' Tenon: next edit', 'TenonNextEdit' } }

---@alias tenon.WordChange { from: integer, to: integer, text: string } Bytes from 0, without `to`.

---@param line string
---@return string[] words And each character between them.
local function words_of(line)
  local words, at = {}, 1
  while at <= #line do
    table.insert(words, line:match('^[%w_\128-\255]+', at) or line:sub(at, at))
    at = at + #words[#words]
  end
  return words
end

---@param old string
---@param new string
---@return tenon.WordChange[]
local function word_changes(old, new)
  local was, now = words_of(old), words_of(new)
  ---@param words string[]
  local function one_a_line(words)
    return #words > 0 and table.concat(words, '\n') .. '\n' or ''
  end
  return vim.tbl_map(function(hunk)
    local start, count, new_start, new_count = unpack(hunk)
    local before = count == 0 and start or start - 1
    return {
      from = #table.concat(was, '', 1, before),
      to = #table.concat(was, '', 1, before + count),
      text = table.concat(now, '', new_start, new_start + new_count - 1),
    }
  end, line_diff.hunks(one_a_line(was), one_a_line(now)))
end

---@param offer tenon.Offer
---@return tenon.WordChange[][]? swaps For each line. None if it is better shown as whole lines.
local function word_changes_by_line(offer)
  if #offer.old ~= #offer.new then
    return nil
  end
  local swaps = {}
  for index, old in ipairs(offer.old) do
    swaps[index] = word_changes(old, offer.new[index])
    if #swaps[index] > MAX_WORD_CHANGES then
      return nil
    end
  end
  return swaps
end

---@param buf integer
---@param row integer
---@param swap tenon.WordChange
local function draw_word_change(buf, row, swap)
  local struck = { end_col = swap.to, hl_group = { 'TenonRemoved', 'TenonStruck' } }
  api.nvim_buf_set_extmark(buf, namespace, row, swap.from, struck)
  if swap.text ~= '' then
    local shown = swap.text:gsub('\t', (' '):rep(vim.bo[buf].tabstop))
    local added = { virt_text = { { shown, 'TenonAdded' } }, virt_text_pos = 'inline' }
    api.nvim_buf_set_extmark(buf, namespace, row, swap.to, added)
  end
end

---@param offer tenon.Offer
---@return integer rows How many it adds below its last line.
local function draw_lines(offer)
  local buf, after, rows = offer.buf, offer.row + #offer.old, {}
  local width = virtual_lines.window_size(buf)
  for _, line in ipairs(offer.new) do
    vim.list_extend(rows, virtual_lines.added(line, {}, width, vim.bo[buf].tabstop))
  end
  local span = { end_row = after, hl_group = 'TenonRemoved', hl_eol = true, strict = false }
  api.nvim_buf_set_extmark(buf, namespace, offer.row, 0, span)
  span.hl_group, span.hl_eol = 'TenonStruck', false
  api.nvim_buf_set_extmark(buf, namespace, offer.row, 0, span)
  local added = { virt_lines = rows, virt_lines_above = after == 0 }
  api.nvim_buf_set_extmark(buf, namespace, math.max(after - 1, 0), 0, added)
  if after == 0 then
    virtual_lines.reveal_top(buf, #rows)
  end
  return after > 0 and #rows or 0
end

---@param buf integer
function M.clear(buf)
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

---@param offer tenon.Offer
---@param line integer From 1: the one to label.
---@return integer rows How many it adds below its last line.
function M.draw(offer, line)
  M.clear(offer.buf)
  api.nvim_buf_set_extmark(offer.buf, namespace, line - 1, 0, { virt_text = LABEL, hl_mode = 'combine' })
  local swaps = word_changes_by_line(offer)
  for index, of_line in ipairs(swaps or {}) do
    for _, swap in ipairs(of_line) do
      draw_word_change(offer.buf, offer.row + index - 1, swap)
    end
  end
  return swaps and 0 or draw_lines(offer)
end

return M
