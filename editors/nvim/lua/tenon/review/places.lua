-- Finds where hunks are in a buffer that the user goes on changing.
--
-- Texts are compared, since extmarks lose their place when a reload or a formatter replaces every line.
---@diagnostic disable-next-line: deprecated
local diff = vim.text.diff or vim.diff

local M = {}

---@param buf integer
---@return string[]
local function lines_of(buf)
  return vim.tbl_map(function(line)
    return line:byte(-1) == 13 and line:sub(1, -2) or line
  end, vim.api.nvim_buf_get_lines(buf, 0, -1, true))
end

---@param lines string[]
---@param row integer
---@param wanted string[]
---@return boolean
local function holds(lines, row, wanted)
  for index, line in ipairs(wanted) do
    if lines[row + index] ~= line then
      return false
    end
  end
  return true
end

---The user may have typed since the server counted the lines.
---@param file tenon.ReviewFile
---@param lines string[]
local function anchor(file, lines)
  local drift = 0
  for _, hunk in ipairs(file.hunks) do
    local row = hunk.line - 1 + drift
    for distance = 0, math.max(#lines, row) do
      local found = holds(lines, row + distance, hunk.removed) and distance
        or holds(lines, row - distance, hunk.removed) and -distance
      if found then
        drift = drift + found
        break
      end
    end
    hunk.base_row = hunk.line - 1 + drift
  end
  file.base = table.concat(lines, '\n') .. '\n'
end

---@param row integer
---@param changes integer[][]
---@return integer
local function moved(row, changes)
  local shift = 0
  for _, change in ipairs(changes) do
    local from, removed, _, added = unpack(change)
    local start = removed == 0 and from or from - 1
    if row < start then
      break
    elseif row < start + removed then
      return start + shift + math.min(row - start, math.max(added - 1, 0))
    end
    shift = shift + added - removed
  end
  return row + shift
end

---Sets each hunk's `row`, `after` and `touched`.
---@param file tenon.ReviewFile
---@param buf integer
function M.update(file, buf)
  local lines = lines_of(buf)
  if not file.base then
    anchor(file, lines)
  end
  local now = table.concat(lines, '\n') .. '\n'
  local changes = diff(file.base, now, { result_type = 'indices', linematch = 60 }) --[[@as integer[][] ]]
  for _, hunk in ipairs(file.hunks) do
    hunk.row = math.max(math.min(moved(hunk.base_row, changes), #lines), 0)
    hunk.after = hunk.row
    if #hunk.removed > 0 then
      hunk.after = math.min(moved(hunk.base_row + #hunk.removed - 1, changes) + 1, #lines)
    end
    hunk.touched = not holds(lines, hunk.row, hunk.removed)
  end
end

return M
