-- Remembers the texts that the server was sent, since an edit may be made against any recent one.
--
-- Only the newest is kept whole. Each older one is the lines in which it differs from the next.
local M = {}

local MOST_KEPT = 300 -- half a minute of typing

---@class tenon.OlderVersion
---@field version integer
---@field first integer The row, from 0, at which it differs from the next.
---@field count integer How many lines the next has there.
---@field lines string[] What it has in their place.

---@class tenon.TextHistory
---@field separator string What ends a line in positions.
---@field version integer
---@field lines string[] With their ends.
---@field older tenon.OlderVersion[] Newest first.

---@param content string
---@param separator string
---@return string[]
local function split(content, separator)
  local lines, start = {}, 1
  while start <= #content do
    local stop = content:find(separator, start, true) or #content
    lines[#lines + 1], start = content:sub(start, stop), stop + 1
  end
  return lines
end

---@param lines string[]
---@param first integer
---@param count integer
---@param new string[]
local function splice(lines, first, count, new)
  local length, by = #lines, #new - count
  if by > 0 then
    for index = length, first + count + 1, -1 do
      lines[index + by] = lines[index]
    end
  elseif by < 0 then
    for index = first + count + 1, length - by do
      lines[index + by] = lines[index]
    end
  end
  for index, line in ipairs(new) do
    lines[first + index] = line
  end
end

---@param version integer
---@param content string
---@param separator string
---@return tenon.TextHistory
function M.begin(version, content, separator)
  return { separator = separator, version = version, lines = split(content, separator), older = {} }
end

---@param versions tenon.TextHistory
---@param version integer
---@param change lsp.TextDocumentContentChangeEvent Of whole lines, or of the whole text.
function M.add(versions, version, change)
  local lines, new, range = versions.lines, split(change.text, versions.separator), change.range
  local first, after = range and range.start.line or 0, range and range['end'].line or #lines
  local head, tail = 0, #new
  while first < after and head < tail and lines[first + 1] == new[head + 1] do
    first, head = first + 1, head + 1
  end
  while first < after and head < tail and lines[after] == new[tail] do
    after, tail = after - 1, tail - 1
  end
  table.insert(versions.older, 1, {
    version = versions.version,
    first = first,
    count = tail - head,
    lines = vim.list_slice(lines, first + 1, after),
  })
  versions.older[MOST_KEPT + 1], versions.version = nil, version
  splice(lines, first, after - first, vim.list_slice(new, head + 1, tail))
end

---@param versions tenon.TextHistory
---@param version integer
---@return string? text None if it has been forgotten.
function M.text(versions, version)
  local lines, reached = vim.list_slice(versions.lines), versions.version
  for _, older in ipairs(versions.older) do
    if reached == version then
      break
    end
    splice(lines, older.first, older.count, older.lines)
    reached = older.version
  end
  return reached == version and table.concat(lines) or nil
end

return M
