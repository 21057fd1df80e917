-- Syntax colours for lines that are in no buffer of their own.
local api = vim.api

local M = {}

local MAX_BYTES = 30000 -- More would be felt as a pause.

---@alias tenon.Span { from: integer, to: integer, group: string } Bytes from 0, without `to`.
---@alias tenon.Paint fun(row: integer, from: integer, to: integer, group: string) Rows count from 1.

---@param lines string[]
---@param first integer
---@param filetype string
---@param paint tenon.Paint
---@return boolean has_parser
local function by_parser(lines, first, filetype, paint)
  local language = vim.treesitter.language.get_lang(filetype) or filetype
  local query = vim.treesitter.language.add(language) and vim.treesitter.query.get(language, 'highlights')
  if not query then
    return false
  end
  local source = table.concat(lines, '\n')
  local root = vim.treesitter.get_string_parser(source, language):parse()[1]:root()
  for id, node in query:iter_captures(root, source, first - 1, #lines) do
    local name = query.captures[id]
    local top, from, bottom, to = node:range()
    if not (name:find('^_') or name:find('spell$') or name == 'conceal') then
      for row = math.max(top + 1, first), math.min(bottom + 1, #lines) do
        local start = row == top + 1 and from or 0
        local stop = row == bottom + 1 and to or #lines[row]
        paint(row, start, stop, '@' .. name)
      end
    end
  end
  return true
end

---Neovim comes with few parsers, but with a syntax file for nearly every language.
---@param lines string[]
---@param first integer
---@param filetype string
---@param paint tenon.Paint
local function by_syntax_file(lines, first, filetype, paint)
  local buf = api.nvim_create_buf(false, true)
  pcall(api.nvim_buf_call, buf, function()
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    vim.bo[buf].syntax = filetype
    for row = first, #lines do
      for column = 1, #lines[row] do
        local id = vim.fn.synID(row, column, 1)
        if id ~= 0 then
          paint(row, column - 1, column, vim.fn.synIDattr(id, 'name'))
        end
      end
    end
  end)
  api.nvim_buf_delete(buf, { force = true })
end

---@param groups table<integer, string> By byte.
---@param length integer
---@return tenon.Span[]
local function to_spans(groups, length)
  local spans = {}
  for byte = 0, length - 1 do
    if groups[byte] and groups[byte] == groups[byte - 1] then
      spans[#spans].to = byte + 1
    elseif groups[byte] then
      table.insert(spans, { from = byte, to = byte + 1, group = groups[byte] })
    end
  end
  return spans
end

---@param lines string[]
---@param filetype string
---@param above? string[] The lines before them, which may have opened a string or a comment.
---@return tenon.Span[][] spans For each line, in order. Those of a very long text end early.
function M.spans(lines, filetype, above)
  if #lines == 0 or not filetype:find('^[%w_.]+$') then
    return {}
  end
  local all = vim.list_slice(above or {})
  local first = #all + 1
  local groups = {}
  local bytes = 0
  for _, line in ipairs(lines) do
    bytes = bytes + #line + 1
    if bytes > MAX_BYTES then
      break
    end
    table.insert(all, line)
    table.insert(groups, {})
  end
  ---@type tenon.Paint
  local function paint(row, from, to, group)
    for byte = from, to - 1 do
      groups[row - first + 1][byte] = group
    end
  end
  local ok, has_parser = pcall(by_parser, all, first, filetype, paint)
  if not (ok and has_parser) then
    pcall(by_syntax_file, all, first, filetype, paint)
  end
  local spans = {}
  for index, line_groups in ipairs(groups) do
    spans[index] = to_spans(line_groups, #lines[index])
  end
  return spans
end

return M
