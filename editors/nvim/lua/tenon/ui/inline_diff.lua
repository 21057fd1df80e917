-- Draws a proposed change over a buffer: removed lines struck through, and added ones as virtual lines.
local api = vim.api

local M = {}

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

---Scroll to the virtual lines above a buffer's first line, which are hidden otherwise.
---@param buf integer
---@param count integer
function M.reveal_top(buf, count)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    if vim.fn.line('w0', win) == 1 then
      api.nvim_win_call(win, function()
        vim.fn.winrestview({ topfill = math.min(count, vim.fn.winheight(0) - 1) })
      end)
    end
  end
end

return M
