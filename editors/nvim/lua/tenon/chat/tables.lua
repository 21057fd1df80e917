-- Lays a Markdown table out for a width, so that the window need not wrap it.
local width_of = vim.fn.strdisplaywidth

local M = {}

local GAP = ' │ '
local NARROWEST = 10

---@param line string
---@return string[] cells Without their markup, which would be hidden and so spoil the columns.
local function cells_of(line)
  local inner = vim.trim(line):gsub('\\|', '\1'):gsub('^|', ''):gsub('|$', '')
  return vim.tbl_map(function(cell)
    local plain = cell:gsub('%f[*]%*%*([^*`]+)%*%*', '%1'):gsub('`([^`]+)`', '%1')
    return vim.trim((plain:gsub('\1', '|'):gsub('%s+', ' ')))
  end, vim.split(inner, '|', { plain = true }))
end

---@param text string
---@param width integer
---@return string[]
local function wrapped(text, width)
  local rows = { '' }
  for word in text:gmatch('%S+') do
    if rows[#rows] ~= '' and width_of(rows[#rows] .. ' ' .. word) > width then
      table.insert(rows, '')
    end
    local spaced = rows[#rows] == '' and word or ' ' .. word
    for character in spaced:gmatch('.[\128-\191]*') do
      if width_of(rows[#rows] .. character) > width then
        table.insert(rows, '')
      end
      rows[#rows] = rows[#rows] .. character
    end
  end
  return rows
end

---Fit the columns into the room, by taking from the widest first.
---@param rows string[][]
---@param room integer
---@return integer[]? widths Nil if the columns would be too narrow to read.
local function widths_for(rows, room)
  local widths = {}
  for _, cells in ipairs(rows) do
    for column, cell in ipairs(cells) do
      widths[column] = math.min(math.max(widths[column] or 1, width_of(cell)), room)
    end
  end
  local total = (#widths - 1) * width_of(GAP)
  for _, width in ipairs(widths) do
    total = total + width
  end
  for _ = 1, total - room do
    local widest = vim.fn.max(widths)
    if widest <= NARROWEST then
      return nil
    end
    widths[vim.fn.index(widths, widest) + 1] = widest - 1
  end
  return widths
end

---@param cells string[]
---@param widths integer[]
---@param highlight? string
---@return tenon.PanelRow[]
local function in_columns(cells, widths, highlight)
  local columns = {}
  local height = 1
  for column, width in ipairs(widths) do
    columns[column] = wrapped(cells[column] or '', width)
    height = math.max(height, #columns[column])
  end
  local rows = {}
  for index = 1, height do
    local parts = {}
    for column, width in ipairs(widths) do
      local part = columns[column][index] or ''
      parts[column] = part .. (' '):rep(width - width_of(part))
    end
    rows[index] = { (table.concat(parts, GAP):gsub(' +$', '')), highlight }
  end
  return rows
end

---@param rows string[][]
---@return tenon.PanelRow[]
local function as_list(rows)
  local list = {}
  for index = 2, #rows do
    for column, cell in ipairs(rows[index]) do
      table.insert(list, { ('%s %s: %s'):format(column == 1 and '-' or ' ', rows[1][column] or '', cell) })
    end
  end
  return list
end

---@param lines string[]
---@param room integer
---@return tenon.PanelRow[]? rows Nil if the lines are no table.
function M.lay_out(lines, room)
  if #lines < 3 or not lines[2]:find('^[%s|:]*%-[%s|:-]*$') or table.concat(lines):find('%z') then
    return nil
  end
  local rows = vim.tbl_map(cells_of, lines)
  table.remove(rows, 2)
  local widths = widths_for(rows, room)
  if not widths then
    return as_list(rows)
  end
  local rules = vim.tbl_map(function(width)
    return ('─'):rep(width)
  end, widths)
  local laid = in_columns(rows[1], widths, '@markup.strong')
  table.insert(laid, { table.concat(rules, '─┼─'), 'TenonDim' })
  for index = 2, #rows do
    vim.list_extend(laid, in_columns(rows[index], widths))
  end
  return laid
end

return M
