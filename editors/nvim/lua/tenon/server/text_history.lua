-- Remembers the texts that the server was sent, since an edit may be made against any recent one.
--
-- Only the newest is kept whole. Each older one is the lines in which it differs from the next.
local text = require('tenon.buffer.text')

local M = {}

local MAX_VERSIONS = 300 -- This is half a minute of typing.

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
  local lines = {}
  local start = 1
  while start <= #content do
    local stop = content:find(separator, start, true) or #content
    table.insert(lines, content:sub(start, stop))
    start = stop + 1
  end
  return lines
end

---Replace `count` lines after the first `first` ones.
---@param lines string[]
---@param first integer
---@param count integer
---@param new string[]
local function splice(lines, first, count, new)
  local growth = #new - count
  if growth > 0 then
    for index = #lines, first + count + 1, -1 do
      lines[index + growth] = lines[index]
    end
  elseif growth < 0 then
    for index = first + count + 1, #lines - growth do -- The nils after the end move too, and shorten the list.
      lines[index + growth] = lines[index]
    end
  end
  for index, line in ipairs(new) do
    lines[first + index] = line
  end
end

---@param version integer
---@param content string
---@return tenon.TextHistory
function M.new(version, content)
  local separator = text.separator(content)
  return { separator = separator, version = version, lines = split(content, separator), older = {} }
end

---@param history tenon.TextHistory
---@param version integer
---@param change lsp.TextDocumentContentChangeEvent Of whole lines, or of the whole text.
function M.add(history, version, change)
  local lines = history.lines
  local new = split(change.text, history.separator)
  local first = change.range and change.range.start.line or 0
  local after = change.range and change.range['end'].line or #lines
  local head = 0
  local tail = #new
  while first < after and head < tail and lines[first + 1] == new[head + 1] do
    first = first + 1
    head = head + 1
  end
  while first < after and head < tail and lines[after] == new[tail] do
    after = after - 1
    tail = tail - 1
  end
  local replaced = vim.list_slice(lines, first + 1, after)
  table.insert(
    history.older,
    1,
    { version = history.version, first = first, count = tail - head, lines = replaced }
  )
  history.older[MAX_VERSIONS + 1] = nil
  history.version = version
  splice(lines, first, after - first, vim.list_slice(new, head + 1, tail))
end

---@param history tenon.TextHistory
---@param version integer
---@return string? text Nil if it has been forgotten.
function M.text(history, version)
  local lines = vim.list_slice(history.lines)
  if version == history.version then
    return table.concat(lines)
  end
  for _, older in ipairs(history.older) do
    splice(lines, older.first, older.count, older.lines)
    if older.version == version then
      return table.concat(lines)
    end
  end
end

return M
