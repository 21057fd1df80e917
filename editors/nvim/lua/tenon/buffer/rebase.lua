-- Moves edits past what was typed while they were on their way.
local line_diff = require('tenon.buffer.line_diff')
local text = require('tenon.buffer.text')

local M = {}

---@param edit lsp.TextEdit
---@param separator string
---@return integer row The first that the edit leaves as it is.
local function row_after(edit, separator)
  local start, stop = edit.range.start, edit.range['end']
  local ends_a_line = vim.endswith(edit.newText, separator) or edit.newText == '' and start.character == 0
  return stop.line + (stop.character == 0 and ends_a_line and 0 or 1)
end

---@param edits lsp.TextEdit[]
---@param base string The text that they were made against.
---@param now string
---@return lsp.TextEdit[]? edits None if the user has touched the same or adjacent lines.
function M.onto(edits, base, now)
  local separator = text.separator(base)
  if separator ~= text.separator(now) then
    return nil
  elseif separator ~= '\n' then
    base, now = base:gsub(separator, '\n'), now:gsub(separator, '\n')
  end
  local typed, moved = line_diff.between(base, now), {}
  for index, edit in ipairs(edits) do
    local first = edit.range.start.line
    if line_diff.touch(typed, first, row_after(edit, separator)) then
      return nil
    end
    local by = line_diff.moved(typed, first, true) - first
    moved[index] = vim.deepcopy(edit)
    for _, position in pairs(moved[index].range) do
      position.line = position.line + by
    end
  end
  return moved
end

return M
