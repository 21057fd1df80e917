-- Finds where hunks are in a buffer that the user goes on changing.
--
-- Texts are compared, since extmarks lose their place when a reload or a formatter replaces every line.
local line_diff = require('tenon.buffer.line_diff')

local M = {}

local FARTHEST_DRIFT = 20 -- lines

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
    for distance = 0, FARTHEST_DRIFT do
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

---Sets each hunk's `row`, `after` and `touched`.
---@param file tenon.ReviewFile
---@param buf integer
function M.update(file, buf)
  local stamp = buf .. ' ' .. vim.api.nvim_buf_get_changedtick(buf)
  if file.stamp == stamp then
    return
  end
  file.stamp = stamp
  local lines = lines_of(buf)
  if not file.base then
    anchor(file, lines)
  end
  local typed = line_diff.between(file.base, table.concat(lines, '\n') .. '\n')
  for _, hunk in ipairs(file.hunks) do
    local first, after = hunk.base_row, hunk.base_row + #hunk.removed
    hunk.row = math.max(math.min(line_diff.moved(typed, first, true), #lines), 0)
    hunk.after = math.max(math.min(line_diff.moved(typed, after, false), #lines), hunk.row)
    hunk.touched = line_diff.touch(typed, first, after)
  end
end

return M
