-- The user's own version of a proposed file, as hunks that are reviewed like the model's.
local line_diff = require('tenon.buffer.line_diff')

local M = {}

---@param file tenon.ReviewFile One whose `texts` are known.
---@param without fun(hunk: tenon.Hunk): boolean
---@return string[] lines What its other hunks make of it.
function M.lines(file, without)
  local lines, before, done = {}, file.texts.before, 0
  for _, hunk in ipairs(file.hunks) do
    if not without(hunk) then
      vim.list_extend(vim.list_extend(lines, before, done + 1, hunk.line - 1), hunk.added)
      done = hunk.line - 1 + #hunk.removed
    end
  end
  return vim.list_extend(lines, before, done + 1)
end

---@param lines string[]
---@return string
local function joined(lines)
  return #lines > 0 and table.concat(lines, '\n') .. '\n' or ''
end

---@param file tenon.ReviewFile
---@return string text With the hunks that were accepted.
function M.text(file)
  local text = joined(M.lines(file, function(hunk)
    return hunk.verdict ~= 'accepted'
  end))
  return file.texts.ends_line and text or text:sub(1, -2)
end

---Replaces the file's hunks by undecided ones that lead to these lines.
---@param file tenon.ReviewFile
---@param lines string[]
---@return boolean differs If they are the file's old lines, nothing is replaced.
function M.take(file, lines)
  local before, review, hunks = file.texts.before, file.review, {}
  for _, change in ipairs(line_diff.hunks(joined(before), joined(lines))) do
    local start, count, new_start, new_count = unpack(change)
    local row = count == 0 and start or start - 1
    table.insert(hunks, {
      file = file,
      line = row + 1,
      base_row = row,
      row = row,
      after = row + count,
      removed = vim.list_slice(before, row + 1, row + count),
      added = vim.list_slice(lines, new_start, new_start + new_count - 1),
    })
  end
  if #hunks == 0 then
    return false
  end
  file.hunks, file.revised, file.note = hunks, true, ' with your changes'
  file.base, file.stamp = table.concat(before, '\n') .. '\n', nil
  file.diff = ('--- a/%s\n+++ b/%s\n'):format(file.label, file.label)
    .. line_diff.unified(joined(before), joined(lines))
  review.hunks, review.revisions = {}, (review.revisions or 0) + 1
  for _, each in ipairs(review.files) do
    vim.list_extend(review.hunks, each.hunks)
  end
  for number, hunk in ipairs(review.hunks) do
    hunk.number = number
  end
  return true
end

return M
