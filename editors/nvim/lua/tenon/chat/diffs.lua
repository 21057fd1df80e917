-- A unified diff as rows of the panel.
local syntax = require('tenon.ui.syntax')

local M = {}

local HIGHLIGHTS = { ['+'] = 'Added', ['-'] = 'Removed', ['@'] = 'TenonDim' }

---@param diff string
---@return tenon.PanelRow[]
function M.rows(diff)
  local rows = {}
  for line in vim.gsplit(diff, '\r?\n', { trimempty = true }) do
    table.insert(rows, { line, HIGHLIGHTS[line:sub(1, 1)] })
  end
  return rows
end

---Lines are counted, since a file's own text can look like a heading.
---@param rows tenon.PanelRow[]
---@return { path: string, rows: tenon.PanelRow[], new: tenon.PanelRow[] }[]
local function by_file(rows)
  local files, old_left, new_left = {}, 0, 0
  for _, row in ipairs(rows) do
    local line, in_hunk = row[1], old_left > 0 or new_left > 0
    if #files == 0 or not in_hunk and vim.startswith(line, '--- ') then
      table.insert(files, { path = '', rows = {}, new = {} })
    end
    local file = files[#files]
    table.insert(file.rows, row)
    local old_count, new_count = line:match('^@@ %-%d+,?(%d*) %+%d+,?(%d*)')
    if in_hunk then
      old_left = old_left - (line:find('^[- ]') and 1 or 0)
      if line:find('^[+ ]') then
        new_left = new_left - 1
        table.insert(file.new, row)
      end
    elseif old_count then
      old_left, new_left = tonumber(old_count) or 1, tonumber(new_count) or 1
    else
      file.path = line:match('^%+%+%+ b/(.*)') or file.path
    end
  end
  return files
end

---With syntax colours on the new text.
---@param diff string
---@param without table<string, boolean> The paths to leave out.
---@return tenon.PanelRow[]
function M.coloured_rows(diff, without)
  local rows = {}
  for _, file in ipairs(by_file(M.rows(diff))) do
    if not without[file.path] then
      local lines = vim.tbl_map(function(row)
        return ' ' .. row[1]:sub(2)
      end, file.new)
      local spans = syntax.of(lines, vim.filetype.match({ filename = file.path }) or '')
      for index, row in ipairs(file.new) do
        row[2], row.spans = row[2] and 'TenonAdded', spans[index]
      end
      vim.list_extend(rows, file.rows)
    end
  end
  return rows
end

return M
