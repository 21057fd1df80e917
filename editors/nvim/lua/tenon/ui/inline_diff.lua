-- Draws a proposed change over a buffer: removed lines struck through, and added ones as virtual lines.
local syntax = require('tenon.ui.syntax')

local api = vim.api

local M = {}

local MAX_LINES_ABOVE = 2000 -- No more are read for the colours of a block.

---@alias tenon.VirtualLine [string, string|string[]][] Its chunks.

---@param buf integer
---@return integer width, integer height What fits in each of its windows.
function M.window_size(buf)
  local width = vim.o.columns
  local height = vim.o.lines
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local info = vim.fn.getwininfo(win)[1]
    width = math.min(width, info.width - info.textoff)
    height = math.min(height, info.height)
  end
  return math.max(width, 10), height
end

---@param buf integer
---@param namespace integer
---@param first integer A row, from 0.
---@param after integer
function M.strike(buf, namespace, first, after)
  -- The colour fills each row, but the stroke ends with the text.
  for group, fills_row in vim.spairs({ TenonRemoved = true, TenonStruck = false }) do
    local style = { end_row = after, hl_group = group, hl_eol = fills_row, strict = false }
    api.nvim_buf_set_extmark(buf, namespace, first, 0, style)
  end
end

---Wrap a line that is not in the buffer. Neovim cuts virtual lines off at the window's edge, and nothing may be accepted unseen.
---@param line string
---@param spans tenon.Span[]
---@param width integer
---@param tabstop integer
---@param highlight 'TenonAdded'|'TenonRemoved'
---@return tenon.VirtualLine[]
function M.virtual_lines(line, spans, width, tabstop, highlight)
  local row = {}
  local rows = { row }
  local used = 0
  local index = 1
  local previous_span
  for start, character in line:gmatch('()(.[\128-\191]*)') do
    while spans[index] and spans[index].to < start do
      index = index + 1
    end
    local span = spans[index] and spans[index].from < start and spans[index]
    local shown = character == '\t' and (' '):rep(tabstop - used % tabstop) or character
    if shown:find('^%c') then
      shown = vim.fn.strtrans(shown == '\0' and '\n' or shown)
    end
    local cells = shown:byte() < 128 and #shown or api.nvim_strwidth(shown)
    if used + cells > width then
      row = {}
      table.insert(rows, row)
      used = 0
    end
    if #row == 0 or span ~= previous_span then
      table.insert(row, { '', span and { highlight, span.group } or highlight })
    end
    row[#row][1] = row[#row][1] .. shown
    used = used + cells
    previous_span = span
  end
  table.insert(row, { (' '):rep(vim.o.columns - used), highlight })
  return rows
end

---Lay items out in rows, breaking only between them.
---@param items string[]
---@param gap string
---@param highlight string
---@param width integer
---@return tenon.VirtualLine[]
function M.wrap(items, gap, highlight, width)
  local rows = {}
  local used = math.huge
  for _, item in ipairs(items) do
    local cells = api.nvim_strwidth(item)
    if used + #gap + cells > width then
      table.insert(rows, { { item, highlight } })
      used = cells
    else
      table.insert(rows[#rows], { gap .. item, highlight })
      used = used + #gap + cells
    end
  end
  return rows
end

---@class tenon.BlockLayout
---@field highlight 'TenonAdded'|'TenonRemoved'
---@field width integer
---@field max_rows integer
---@field view_hint string How to read the lines that do not fit.
---@field is_plain? boolean The lines get no syntax colours.

---Neovim cannot scroll through more virtual lines than a window holds, so the rest are counted instead.
---@param buf integer
---@param first_line integer Where they belong, from 1.
---@param lines string[]
---@param layout tenon.BlockLayout
---@return tenon.VirtualLine[]
local function block_rows(buf, first_line, lines, layout)
  local width = layout.width
  local max_rows = layout.max_rows
  local spans = {}
  if not layout.is_plain then
    local above = first_line <= MAX_LINES_ABOVE and api.nvim_buf_get_lines(buf, 0, first_line - 1, false)
      or {}
    spans = syntax.spans(vim.list_slice(lines, 1, max_rows + 1), vim.bo[buf].filetype, above)
  end
  local rows = {}
  for index, line in ipairs(lines) do
    local fitting = line:sub(1, 4 * width * (max_rows + 1)) -- A character has at most four bytes.
    vim.list_extend(
      rows,
      M.virtual_lines(fitting, spans[index] or {}, width, vim.bo[buf].tabstop, layout.highlight)
    )
    if #rows > max_rows then
      local rest =
        M.wrap({ ('… %d lines in all'):format(#lines), layout.view_hint }, '  ', 'TenonHunkWarning', width)
      return vim.list_extend(vim.list_slice(rows, 1, max_rows - 1), rest)
    end
  end
  return rows
end

---Return lines that are not in the buffer as virtual lines, in the colours that they would have there.
---@param buf integer
---@param first_line integer Where they belong, from 1.
---@param lines string[]
---@param layout tenon.BlockLayout
---@param cache table The same for each drawing of a block, since colouring is too slow to follow typing.
---@return tenon.VirtualLine[]
function M.block(buf, first_line, lines, layout, cache)
  local key = { layout, vim.bo[buf].tabstop, vim.bo[buf].filetype, lines }
  if not vim.deep_equal(cache.key, key) then
    cache.key = key
    cache.rows = block_rows(buf, first_line, lines, layout)
  end
  return cache.rows
end

---Scroll to the virtual lines above a window's top line, which are hidden otherwise.
---@param buf integer
---@param count integer
---@param line? integer The line that they are above, by default the first.
function M.reveal_top(buf, count, line)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    if vim.fn.line('w0', win) == (line or 1) then
      api.nvim_win_call(win, function()
        vim.fn.winrestview({ topfill = math.min(count, vim.fn.winheight(0) - 1) })
      end)
    end
  end
end

return M
