-- Highlights Markdown a line at a time, so that a long reply costs no more per line than a short one.
local panel = require('tenon.chat.panel')
local panel_buffer = require('tenon.chat.panel_buffer')
local syntax = require('tenon.ui.syntax')
local tables = require('tenon.chat.tables')

local M = {}

local MAX_LINE_BYTES = 4000

---@type integer? The width for which the tables in the panel were laid out, if there are any.
M.table_width = nil

---@type { row: integer, marker: string, language: string }? The code block that is open.
local fence
---@type integer? The first row of the table that is open.
local table_row

---@param row integer
---@param from integer
---@param to integer
---@param style vim.api.keyset.set_extmark
local function mark(row, from, to, style)
  style.end_col = to
  vim.api.nvim_buf_set_extmark(panel_buffer.buffer(), panel_buffer.namespace, row, from, style)
end

---@param row integer
---@param line string
local function highlight_inline(row, line)
  ---@param pattern string
  ---@param width integer Of the marker on each side.
  ---@param highlight string
  local function spans(pattern, width, highlight)
    line = line:gsub('()' .. pattern .. '()', function(from, after)
      mark(row, from - 1, after - 1, { hl_group = highlight })
      mark(row, from - 1, from - 1 + width, { conceal = '' })
      mark(row, after - 1 - width, after - 1, { conceal = '' })
      return ('x'):rep(after - from) -- Nothing in it is markup any more.
    end)
  end
  spans('`[^`]+`', 1, 'TenonCode')
  spans('%f[%w*]%*%*[^%s*][^*]-%*%*%f[^%w*]', 2, '@markup.strong')
  spans('%f[%w*]%*%a[^*]-%w%*%f[^%w*]', 1, '@markup.italic')
  for from, after in line:gmatch('()%[[^%[%]]+%]%([^()%s]+%)()') do
    mark(row, from - 1, after - 1, { hl_group = '@markup.link' })
  end
end

---Give the open code block its syntax colours. It keeps the plain one if Neovim does not know the language.
---@param after integer
local function close_fence(after)
  if fence and fence.language ~= '' then
    local lines = vim.api.nvim_buf_get_lines(panel_buffer.buffer(), fence.row + 1, after, false)
    local filetype = vim.filetype.match({ filename = 'a.' .. fence.language }) or fence.language
    local spans = syntax.spans(lines, filetype)
    if not vim.iter(spans):all(vim.tbl_isempty) then
      panel_buffer.clear_highlights(fence.row + 1, fence.row + 1 + #spans)
      for index, line_spans in ipairs(spans) do
        panel_buffer.highlight(fence.row + index, nil, line_spans)
      end
    end
  end
  fence = nil
end

---@param after integer
---@return integer after Where that row is now.
local function close_table(after)
  local first = table_row or after
  local width = panel.width()
  local rows = tables.lay_out(vim.api.nvim_buf_get_lines(panel_buffer.buffer(), first, after, false), width)
  table_row = nil
  if not rows then
    return after
  end
  panel_buffer.replace(first, after, rows)
  M.table_width = width
  return first + #rows
end

---@param row integer
---@param complete boolean
local function highlight_row(row, complete)
  local line = panel_buffer.text(row)
  local marker, rest = line:match('^%s*(```+)([^`]*)$')
  if not marker then
    marker, rest = line:match('^%s*(~~~+)(.*)$')
  end
  if marker and not fence then
    panel_buffer.highlight(row, 'TenonDim')
    fence = complete and { row = row, marker = marker, language = rest:match('[%w_]+') or '' } or nil
  elseif fence and marker and vim.startswith(marker, fence.marker) and vim.trim(rest) == '' then
    panel_buffer.highlight(row, 'TenonDim')
    if complete then
      close_fence(row)
    end
  elseif fence then
    panel_buffer.highlight(row, 'TenonCode')
  elseif line:match('^#+ ') then
    panel_buffer.highlight(row, '@markup.heading')
  elseif #line < MAX_LINE_BYTES then
    local bullet = line:match('^%s*[-*+>] ') or line:match('^%s*%d+%. ')
    if bullet then
      mark(row, 0, #bullet, { hl_group = '@markup.list' })
    end
    highlight_inline(row, line)
  end
end

---@param text string
function M.append(text)
  local first = panel_buffer.end_row()
  panel_buffer.clear_highlights(first, first + 1)
  panel_buffer.append(text)
  local row = first
  while row < panel_buffer.end_row() do
    if not fence and panel_buffer.text(row):find('^%s*|') then
      table_row = table_row or row
    elseif table_row then
      row = close_table(row)
    end
    highlight_row(row, true)
    row = row + 1
  end
  highlight_row(row, false)
end

---End the reply, and with it any code block or table that was left open.
function M.finish()
  if panel_buffer.text(panel_buffer.end_row()) ~= '' then
    M.append('\n')
  end
  close_fence(panel_buffer.end_row())
  close_table(panel_buffer.end_row())
end

return M
