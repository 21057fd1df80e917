-- Proposed lines, drawn between a buffer's own.
local api = vim.api

local M = {}

---@alias tenon.VirtualLine [string, string|string[]][] Its chunks.

---@param buf integer
---@return integer width, integer height What fits in each of its windows.
function M.window_size(buf)
  local width, height = vim.o.columns, vim.o.lines
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local info = vim.fn.getwininfo(win)[1]
    width, height = math.min(width, info.width - info.textoff), math.min(height, info.height)
  end
  return math.max(width, 10), height
end

---Neovim cuts virtual lines off at the window's edge, and nothing may be accepted unseen.
---@param line string
---@param spans tenon.Span[]
---@param width integer
---@param tabstop integer
---@return tenon.VirtualLine[]
function M.added(line, spans, width, tabstop)
  local rows, row, used, index, last_span = {}, {}, 0, 1, nil
  for start, character in line:gmatch('()(.[\128-\191]*)') do
    while spans[index] and spans[index].to < start do
      index = index + 1
    end
    local span = spans[index] and spans[index].from < start and spans[index] or nil
    local shown = character == '\t' and (' '):rep(tabstop - used % tabstop) or character
    if shown:find('^%c') then
      shown = vim.fn.strtrans(shown == '\0' and '\n' or shown)
    end
    local cells = shown:byte() < 128 and #shown or api.nvim_strwidth(shown)
    if used + cells > width then
      table.insert(rows, row)
      row, used = {}, 0
    end
    if #row == 0 or span ~= last_span then
      table.insert(row, { '', span and { 'TenonAdded', span.group } or 'TenonAdded' })
    end
    row[#row][1], used, last_span = row[#row][1] .. shown, used + cells, span
  end
  table.insert(row, { (' '):rep(vim.o.columns - used), 'TenonAdded' })
  table.insert(rows, row)
  return rows
end

---Lines above the first are hidden until the window is scrolled up to them.
---@param buf integer
---@param count integer
function M.reveal_top(buf, count)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      if vim.fn.line('w0') == 1 then
        vim.fn.winrestview({ topfill = math.min(count, vim.fn.winheight(0) - 1) })
      end
    end)
  end
end

return M
