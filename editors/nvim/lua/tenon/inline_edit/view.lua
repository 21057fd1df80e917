-- Draws the open inline edits over their buffer, each with its instruction and its keys.
local fixes = require('tenon.task.fixes')
local inline_diff = require('tenon.ui.inline_diff')
local keys = require('tenon.review.keys')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.inline_edit')
local MAX_PROMPT_CHARACTERS = 60
local TITLES = { streaming = 'Tenon is writing', ready = 'Tenon', failed = 'Tenon failed' }
local TOUCHED = 'You have typed in these lines. Refine the edit to start from your text, or reject it.'

---@class tenon.InlineEdit As `tenon/inlineEdit` gives it, with its buffer.
---@field id string
---@field uri string
---@field version integer
---@field status 'streaming'|'ready'|'failed'|'closed'
---@field prompt string
---@field line integer
---@field lineCount integer
---@field hunks { line: integer, lineCount: integer, added: string[], touched: boolean }[]
---@field text string
---@field message string
---@field fixes string[]
---@field buf integer
---@field drawn table[] A cache for each hunk's new lines.

---@param edit tenon.InlineEdit
---@return string
local function title(edit)
  local prompt = vim.fn.strtrans((edit.prompt:gsub('[%s%z]+', ' ')))
  if vim.fn.strchars(prompt) > MAX_PROMPT_CHARACTERS then
    prompt = vim.fn.strcharpart(prompt, 0, MAX_PROMPT_CHARACTERS - 1) .. '…'
  end
  return ('%s: %s'):format(TITLES[edit.status], prompt)
end

---@param edit tenon.InlineEdit
---@return string warning Empty if there is none.
local function warning(edit)
  local is_touched = vim.iter(edit.hunks):any(function(hunk)
    return hunk.touched
  end)
  return (edit.message == '' and is_touched) and TOUCHED or edit.message
end

---@param edit tenon.InlineEdit
---@param hints tenon.Hints
---@param width integer
---@return tenon.VirtualLine[]
local function heading(edit, hints, width)
  local rows = inline_diff.wrap({ title(edit), unpack(hints.hunk) }, '  ', 'TenonHunkHint', width)
  rows[1][1][2] = 'TenonHunk'
  local words = vim.split(warning(edit), '%s+', { trimempty = true })
  vim.list_extend(rows, inline_diff.wrap(words, ' ', 'TenonHunkWarning', width))
  local fix = fixes[edit.fixes[1]]
  if fix then
    local command = vim.trim((':Tenon %s %s'):format(fix.name, fix.argument))
    table.insert(rows, { { command .. ' ' .. fix.description, 'TenonChoice' } })
  end
  return rows
end

---@param buf integer
---@param row integer From 0. It may be past the last.
---@param rows tenon.VirtualLine[]
local function put_above(buf, row, rows)
  local line_count = api.nvim_buf_line_count(buf)
  local lines = { virt_lines = rows, virt_lines_above = row < line_count }
  api.nvim_buf_set_extmark(buf, namespace, math.min(row, line_count - 1), 0, lines)
end

---@param edit tenon.InlineEdit
local function draw_edit(edit)
  local buf = edit.buf
  local hints = keys.map(buf)['inline_' .. edit.status]
  local width, height = inline_diff.window_size(buf)
  local line_count = api.nvim_buf_line_count(buf)
  local top = heading(edit, hints, width)
  local layout = {
    highlight = 'TenonAdded',
    width = width,
    max_rows = math.max(height - #top - 4, 3),
    view_hint = hints.view,
    is_plain = edit.status == 'streaming', -- Colouring is too slow for every piece of a reply.
  }
  for index, hunk in ipairs(edit.hunks) do
    edit.drawn[index] = edit.drawn[index] or {}
    -- The user may have deleted lines since the server counted.
    local first = math.min(hunk.line - 1, line_count)
    local after = math.min(first + hunk.lineCount, line_count)
    local added = inline_diff.block(buf, hunk.line, hunk.added, layout, edit.drawn[index])
    if after > first then
      inline_diff.strike(buf, namespace, first, after)
    end
    if after == edit.line - 1 then
      vim.list_extend(top, added)
    else
      api.nvim_buf_set_extmark(buf, namespace, math.max(after - 1, 0), 0, { virt_lines = added })
    end
  end
  put_above(buf, edit.line - 1, top)
  inline_diff.reveal_top(buf, #top, edit.line)
end

---Scroll until the edit's end shows, or its heading is at the top. A user who has moved on keeps their view.
---@param edit tenon.InlineEdit
function M.reveal(edit)
  local line_count = api.nvim_buf_line_count(0)
  local first = math.min(edit.line, line_count)
  if edit.buf ~= api.nvim_get_current_buf() or vim.fn.mode() ~= 'n' or vim.fn.line('.') ~= first then
    return
  end
  -- Virtual lines count as part of the line below them, so the span ends one line after the edit.
  local after = edit.line + edit.lineCount
  local span = { end_row = after <= line_count and after - 1 or nil }
  local top = vim.fn.line('w0')
  while top + vim.fn.eval('&scrolloff') < first - 1 do
    span.start_row = top - 1
    if api.nvim_win_text_height(0, span).all <= vim.fn.winheight(0) then
      break
    end
    top = top + 1
    vim.fn.winrestview({ topline = top, topfill = 0 })
  end
end

---@param buf integer
---@param edits tenon.InlineEdit[] All that are open in it.
function M.draw(buf, edits)
  if api.nvim_buf_is_loaded(buf) then
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    vim.iter(edits):each(draw_edit)
  end
end

return M
