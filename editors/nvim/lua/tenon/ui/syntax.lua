-- Syntax colours for lines that are in no buffer of their own.
local api = vim.api

local M = {}

local MOST_BYTES = 30000 -- More would be felt as a pause.

---@alias tenon.Span { from: integer, to: integer, group: string } Bytes from 0, without `to`.
---@alias tenon.Paint fun(row: integer, from: integer, to: integer, group: string) Rows count from 1.

---@param lines string[]
---@param first integer
---@param filetype string
---@param paint tenon.Paint
---@return boolean has_parser
local function by_parser(lines, first, filetype, paint)
  local language = vim.treesitter.language.get_lang(filetype)
  local query = language
    and vim.treesitter.language.add(language)
    and vim.treesitter.query.get(language, 'highlights')
  if not (language and query) then
    return false
  end
  local source = table.concat(lines, '\n')
  local root = vim.treesitter.get_string_parser(source, language):parse()[1]:root()
  for id, node in query:iter_captures(root, source, first - 1, #lines) do
    local name, top, from, bottom, to = query.captures[id], node:range()
    if not (name:find('^_') or name:find('spell$') or name == 'conceal') then
      for row = math.max(top + 1, first), math.min(bottom + 1, #lines) do
        paint(row, row == top + 1 and from or 0, row == bottom + 1 and to or #lines[row], '@' .. name)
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
local function runs(groups, length)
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

---@param name string A language, or a file's extension.
---@return string filetype
function M.filetype_of(name)
  return vim.filetype.match({ filename = 'a.' .. name }) or name
end

---@param lines string[]
---@param filetype string
---@param above? string[] The lines before them, which may have opened a string or a comment.
---@return tenon.Span[][] spans For each line, in order. Those of a very long text end early.
function M.of(lines, filetype, above)
  local all, groups, bytes = vim.list_slice(above or {}), {}, 0
  local first = #all + 1
  for _, line in ipairs(filetype:find('^[%w_.]+$') and lines or {}) do
    bytes = bytes + #line + 1
    if bytes > MOST_BYTES then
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
  if #groups > 0 then
    local ok, parsed = pcall(by_parser, all, first, filetype, paint)
    if not (ok and parsed) then
      pcall(by_syntax_file, all, first, filetype, paint)
    end
  end
  local spans = {}
  for index, of_line in ipairs(groups) do
    spans[index] = runs(of_line, #lines[index])
  end
  return spans
end

return M
