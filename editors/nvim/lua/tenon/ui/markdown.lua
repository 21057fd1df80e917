-- Highlights Markdown a line at a time, so that a long reply costs no more per line than a short one.
local page = require('tenon.ui.page')

local M = {}

local LONGEST_LINE, LONGEST_CODE = 4000, 500

---@type { row: integer, marker: string, language: string }? The code block that is open.
local fence

---@param row integer
---@param from integer
---@param to integer
---@param style vim.api.keyset.set_extmark
local function mark(row, from, to, style)
  style.end_col = to
  vim.api.nvim_buf_set_extmark(page.buffer(), page.namespace, row, from, style)
end

---@param row integer
---@param line string
local function paint_spans(row, line)
  ---@param pattern string
  ---@param width integer Of the marker on each side.
  ---@param highlight string
  local function spans(pattern, width, highlight)
    line = line:gsub('()' .. pattern .. '()', function(from, after)
      mark(row, from - 1, after - 1, { hl_group = highlight })
      mark(row, from - 1, from - 1 + width, { conceal = '' })
      mark(row, after - 1 - width, after - 1, { conceal = '' })
      return ('x'):rep(after - from) -- Nothing in it is markup any more.
    end)
  end
  spans('`[^`]+`', 1, 'TenonCode')
  spans('%f[%w*]%*%*[^%s*][^*]-%*%*%f[^%w*]', 2, '@markup.strong')
  spans('%f[%w*]%*%a[^*]-%w%*%f[^%w*]', 1, '@markup.italic')
  for from, after in line:gmatch('()%[[^%[%]]+%]%([^()%s]+%)()') do
    mark(row, from - 1, after - 1, { hl_group = '@markup.link' })
  end
end

---Leaves the plain colour if Neovim has no parser for the language.
---@param first integer
---@param after integer
---@param name string
local function paint_code(first, after, name)
  local language = vim.treesitter.language.get_lang(vim.filetype.match({ filename = 'a.' .. name }) or name)
  local query = language
    and vim.treesitter.language.add(language)
    and vim.treesitter.query.get(language, 'highlights')
  if not (language and query) then
    return
  end
  local source = table.concat(vim.api.nvim_buf_get_lines(page.buffer(), first, after, true), '\n')
  local root = vim.treesitter.get_string_parser(source, language):parse()[1]:root()
  page.unpaint(first, after)
  for id, node in query:iter_captures(root, source) do
    local top, from, bottom, to = node:range()
    mark(
      first + top,
      from,
      to,
      { end_row = first + bottom, hl_group = '@' .. query.captures[id], strict = false }
    )
  end
end

---@param row integer
---@param complete boolean
local function paint(row, complete)
  local line = page.text(row)
  local marker, rest = line:match('^%s*(```+)([^`]*)$')
  if not marker then
    marker, rest = line:match('^%s*(~~~+)(.*)$')
  end
  if marker and not fence then
    page.paint(row, 'TenonDim')
    fence = complete and { row = row, marker = marker, language = rest:match('[%w_]+') or '' } or nil
  elseif fence and marker and vim.startswith(marker, fence.marker) and vim.trim(rest) == '' then
    page.paint(row, 'TenonDim')
    if complete then
      if fence.language ~= '' and row - fence.row > 1 and row - fence.row < LONGEST_CODE then
        pcall(paint_code, fence.row + 1, row, fence.language)
      end
      fence = nil
    end
  elseif fence then
    page.paint(row, 'TenonCode')
  elseif line:match('^#+ ') then
    page.paint(row, '@markup.heading')
  elseif #line < LONGEST_LINE then
    local bullet = line:match('^%s*[-*+>] ') or line:match('^%s*%d+%. ')
    if bullet then
      mark(row, 0, #bullet, { hl_group = '@markup.list' })
    end
    paint_spans(row, line)
  end
end

---@param text string
function M.append(text)
  local first = page.pen()
  page.unpaint(first, first + 1)
  page.append(text)
  local pen = page.pen()
  for row = first, pen do
    paint(row, row < pen)
  end
end

---Ends the reply, and with it any code block that was left open.
function M.finish()
  if page.text(page.pen()) ~= '' then
    M.append('\n')
  end
  fence = nil
end

return M
