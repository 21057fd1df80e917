-- Moves edits past what was typed while they were on their way.
local line_diff = require('tenon.buffer.line_diff')
local text = require('tenon.buffer.text')

local M = {}

---Tell whether the typing touches an edit. As in the server's merge, a change of an adjacent line does.
---@param typing tenon.LineChange[]
---@param edit lsp.TextEdit
---@param separator string
---@return boolean
local function touches(typing, edit, separator)
  local start = edit.range.start
  local stop = edit.range['end']
  local ends_a_line = vim.endswith(edit.newText, separator) or (edit.newText == '' and start.character == 0)
  local row_after = (stop.character == 0 and ends_a_line) and stop.line or stop.line + 1
  return vim.iter(typing):any(function(change)
    return change.row <= row_after and change.row + change.removed >= start.line
  end)
end

---@param edits lsp.TextEdit[]
---@param base string The text that they were made against.
---@param current string
---@return lsp.TextEdit[]? edits Nil if the user has touched the same or adjacent lines.
function M.onto(edits, base, current)
  local separator = text.separator(base)
  if separator ~= text.separator(current) then
    return nil
  elseif separator ~= '\n' then
    base = base:gsub(separator, '\n')
    current = current:gsub(separator, '\n')
  end
  local typing = line_diff.between(base, current)
  local moved = vim.deepcopy(edits)
  for _, edit in ipairs(moved) do
    if touches(typing, edit, separator) then
      return nil
    end
    local offset = line_diff.moved(typing, edit.range.start.line, true) - edit.range.start.line
    for _, position in pairs(edit.range) do
      position.line = position.line + offset
    end
  end
  return moved
end

return M
