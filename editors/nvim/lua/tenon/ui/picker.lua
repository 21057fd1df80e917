-- Lets the user choose from a list.
local M = {}

---Shorten text to one row, since a list's rows must not wrap.
---@param text string
---@param width? integer By default that of a list.
---@return string
function M.one_line(text, width)
  local line = vim.fn.strtrans((text:gsub('[%s%z]+', ' ')))
  width = math.max(width or vim.o.columns - 8, 20)
  if vim.fn.strdisplaywidth(line) <= width then
    return line
  end
  return vim.fn.matchstr(line, ('^.*\\%%<%dv'):format(width)) .. '…'
end

---@generic T
---@param prompt string
---@param items T[]
---@param format fun(item: T): string
---@param on_choice fun(item: T, index: integer) Not called if the user cancels.
function M.select(prompt, items, format, on_choice)
  vim.ui.select(items, { prompt = prompt, format_item = format }, function(item, index)
    if item then
      on_choice(item, index --[[@as integer]])
    end
  end)
end

return M
