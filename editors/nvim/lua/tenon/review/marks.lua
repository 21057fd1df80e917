-- Draws hunks over a buffer without changing its text.
local inline_diff = require('tenon.ui.inline_diff')
local pending = require('tenon.review.pending')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.review')
local TOUCHED = 'Your typing touches this hunk. If you accept it, Tenon has to redo the edit.'
local NOTES = { create = ' creates this file', delete = ' deletes this file' }
local RESULT_VERDICTS = { accepted = 'kept', rejected = 'reverted' }

---@param hunk tenon.Hunk
---@return { note?: string, verdict?: string, warnings: string[] }
local function wording(hunk)
  local file = hunk.file
  if pending.is_result(hunk) then
    local note = hunk.note ~= '' and ' ' .. vim.fn.strtrans(hunk.note) or nil
    local warnings = hunk.comment ~= '' and { 'Sent to the task: ' .. hunk.comment } or {}
    return { note = note, verdict = RESULT_VERDICTS[hunk.verdict], warnings = warnings }
  end
  local note = file.revised and ' with your changes' or NOTES[file.kind]
  local warnings = vim.list_extend(hunk.touched and { TOUCHED } or {}, file.review.warnings)
  return { note = note, verdict = hunk.verdict, warnings = warnings }
end

---@param hunk tenon.Hunk
---@param hints tenon.Hints
---@param width integer
---@return tenon.VirtualLine[]
local function heading(hunk, hints, width)
  local file = hunk.file
  local words = wording(hunk)
  local title = ('Tenon %d/%d%s'):format(hunk.number, #file.review.hunks, words.note or '')
  local choices = hunk.verdict and { words.verdict } or hints.hunk
  local rows = inline_diff.wrap({ title, unpack(choices) }, '  ', 'TenonHunkHint', width)
  rows[1][1] = { title, 'TenonHunk' }
  if #file.review.files > 1 and hunk == file.hunks[1] and not hunk.verdict then
    vim.list_extend(rows, inline_diff.wrap(hints.file or {}, '  ', 'TenonHunkHint', width))
  end
  if hunk.verdict ~= 'rejected' then
    for _, warning in ipairs(words.warnings) do
      vim.list_extend(rows, inline_diff.wrap(vim.split(warning, '%s+'), ' ', 'TenonHunkWarning', width))
    end
  end
  return rows
end

---Return the side of a hunk that is not in the buffer: a proposal's added lines, or a result's removed ones.
---@param buf integer
---@param hunk tenon.Hunk
---@param hints tenon.Hints
---@param width integer
---@param max_rows integer
---@return tenon.VirtualLine[]
local function absent_rows(buf, hunk, hints, width, max_rows)
  local lines = pending.is_result(hunk) and hunk.removed or hunk.added
  local highlight = pending.is_result(hunk) and 'TenonRemoved' or 'TenonAdded'
  local layout = { highlight = highlight, width = width, max_rows = max_rows, view_hint = hints.view }
  local caches = hunk.file.review.drawn
  caches[hunk.id] = caches[hunk.id] or {}
  return inline_diff.block(buf, hunk.line, lines, layout, caches[hunk.id])
end

---Colour the lines that a result added, but not those that the user has typed among them.
---@param buf integer
---@param hunk tenon.Hunk
---@param first integer A row, from 0.
---@param after integer
local function colour_added(buf, hunk, first, after)
  for row = first, after - 1 do
    if not vim.list_contains(hunk.typedLines, row + 1) then
      api.nvim_buf_set_extmark(buf, namespace, row, 0, { line_hl_group = 'TenonAdded' })
    end
  end
end

---@param buf integer
function M.clear(buf)
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
end

---@param buf integer
---@param hunks tenon.Hunk[]
---@param hints tenon.Hints
function M.draw(buf, hunks, hints)
  M.clear(buf)
  local width, height = inline_diff.window_size(buf)
  local line_count = api.nvim_buf_line_count(buf)
  local rows_on_top = 0
  ---@param row integer
  ---@param is_above boolean
  ---@param rows tenon.VirtualLine[]
  local function put(row, is_above, rows)
    api.nvim_buf_set_extmark(buf, namespace, row, 0, { virt_lines = rows, virt_lines_above = is_above })
    if is_above and row == 0 then
      rows_on_top = rows_on_top + #rows
    end
  end
  for _, hunk in ipairs(hunks) do
    -- The user may have deleted lines since the server counted.
    local first = math.min(hunk.line - 1, line_count)
    local after = math.min(first + hunk.lineCount, line_count)
    local is_result = pending.is_result(hunk)
    local shows_change = not hunk.verdict or (hunk.verdict == 'accepted' and not is_result)
    local head = heading(hunk, hints, width)
    local max_rows = math.max(height - #head - 4, 3)
    local absent = shows_change and absent_rows(buf, hunk, hints, width, max_rows) or {}
    hunk.height = #head + after - first + #absent
    if after == first or is_result then
      put(math.min(first, line_count - 1), first < line_count, vim.list_extend(head, absent))
    else
      put(first, true, head)
      put(after - 1, false, absent)
    end
    if shows_change and is_result then
      colour_added(buf, hunk, first, after)
    elseif shows_change and after > first then
      inline_diff.strike(buf, namespace, first, after)
    end
  end
  if rows_on_top > 0 then
    inline_diff.reveal_top(buf, rows_on_top)
  end
end

return M
