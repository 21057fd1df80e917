-- A unified diff as rows of the panel.
local syntax = require('tenon.ui.syntax')

local M = {}

local HIGHLIGHTS = { ['+'] = 'Added', ['-'] = 'Removed', ['@'] = 'TenonDim' }
local HEADING_ROWS = 2

---@param diff string
---@return tenon.PanelRow[]
function M.rows(diff)
  local rows = {}
  for line in vim.gsplit(diff, '\r?\n', { trimempty = true }) do
    table.insert(rows, { line, HIGHLIGHTS[line:sub(1, 1)] })
  end
  return rows
end

---Return one file's diff, with syntax colours on the new text.
---@param diff string
---@param path string
---@return tenon.PanelRow[]
function M.coloured_rows(diff, path)
  local rows = M.rows(diff)
  local new_rows = vim.tbl_filter(function(row)
    return row[1]:find('^[+ ]') ~= nil
  end, vim.list_slice(rows, HEADING_ROWS + 1))
  local lines = vim.tbl_map(function(row)
    return ' ' .. row[1]:sub(2)
  end, new_rows)
  local spans = syntax.spans(lines, vim.filetype.match({ filename = path }) or '')
  for index, row in ipairs(new_rows) do
    row[2] = row[2] and 'TenonAdded'
    row.spans = spans[index]
  end
  return rows
end

return M
