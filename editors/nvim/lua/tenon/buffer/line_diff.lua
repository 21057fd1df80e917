-- Compares two texts, to tell where a place in the older one has gone. Rows count from 0.
---@diagnostic disable-next-line: deprecated
local diff = vim.text.diff or vim.diff

local M = {}

---@alias tenon.Shift integer[] A row of the older text, the lines removed there, and the lines added.

---@param old string
---@param new string
---@return tenon.Shift[]
function M.between(old, new)
  return vim.tbl_map(function(hunk)
    local from, removed, _, added = unpack(hunk)
    return { removed == 0 and from or from - 1, removed, added }
  end, diff(old, new, { result_type = 'indices', linematch = 60 }) --[[@as integer[][] ]])
end

---@param old string
---@param new string
---@return integer[][] hunks Whole ones: the line and count in each text, as in a unified diff.
function M.hunks(old, new)
  return diff(old, new, { result_type = 'indices' }) --[[@as integer[][] ]]
end

---@param old string
---@param new string
---@return string hunks As in a unified diff, without its heading.
function M.unified(old, new)
  return diff(old, new, { ctxlen = 3 }) --[[@as string]]
end

---Where the gap above a row is now.
---@param shifts tenon.Shift[]
---@param row integer
---@param pushed boolean Whether lines inserted into that gap come before it.
---@return integer
function M.moved(shifts, row, pushed)
  local by = 0
  for _, shift in ipairs(shifts) do
    local start, removed, added = unpack(shift)
    if row < start or (row == start and not pushed) then
      break
    elseif row < start + removed then
      return start + by + math.min(row - start, added)
    end
    by = by + added - removed
  end
  return row + by
end

---As in the server's merge, a change on an adjacent line counts too.
---@param shifts tenon.Shift[]
---@param first integer
---@param after integer
---@return boolean
function M.touch(shifts, first, after)
  return vim.iter(shifts):any(function(shift)
    return shift[1] <= after and shift[1] + shift[2] >= first
  end)
end

return M
