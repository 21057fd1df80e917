-- Compares two texts by lines, and tells where a row of the older one has gone. Rows count from 0.
---@diagnostic disable-next-line: deprecated
local diff = vim.text.diff or vim.diff

local M = {}

---@alias tenon.LineChange { row: integer, removed: integer, new_row: integer, added: integer }

---@param text string|string[]
---@return string
local function as_text(text)
  if type(text) == 'string' then
    return text
  end
  return #text > 0 and table.concat(text, '\n') .. '\n' or ''
end

---@param old string|string[] A text, or its lines.
---@param new string|string[]
---@param options? { linematch?: integer } For `vim.text.diff`. By default, similar lines are paired.
---@return tenon.LineChange[]
function M.between(old, new, options)
  options = vim.tbl_extend('error', options or { linematch = 60 }, { result_type = 'indices' })
  return vim.tbl_map(function(hunk)
    local line, removed, new_line, added = unpack(hunk)
    -- An empty side is given by the line before it.
    local row = removed == 0 and line or line - 1
    local new_row = added == 0 and new_line or new_line - 1
    return { row = row, removed = removed, new_row = new_row, added = added }
  end, diff(as_text(old), as_text(new), options) --[[@as integer[][] ]])
end

---Return where the gap above a row is now.
---@param changes tenon.LineChange[]
---@param row integer
---@param after_insertions boolean Whether lines inserted into that gap come before it.
---@return integer
function M.moved(changes, row, after_insertions)
  local offset = 0
  for _, change in ipairs(changes) do
    if row < change.row or (row == change.row and not after_insertions) then
      break
    elseif row < change.row + change.removed then
      return change.row + offset + math.min(row - change.row, change.added)
    end
    offset = offset + change.added - change.removed
  end
  return row + offset
end

return M
