-- The Visual selection, as the server wants it.
local M = {}

---Return what is selected in the current window. A block counts as its whole lines.
---@return lsp.Range? range In bytes. Nil outside Visual mode.
function M.range()
  local mode = vim.fn.mode()
  if not mode:find('^[vV\22]') then
    return nil
  end
  local lines = vim.fn.getregionpos(vim.fn.getpos('v'), vim.fn.getpos('.'), { type = mode })
  local _, first_line, first_column = unpack(lines[1][1])
  local _, last_line, last_column = unpack(lines[#lines][2])
  if mode ~= 'v' then
    return { start = { line = first_line - 1, character = 0 }, ['end'] = { line = last_line, character = 0 } }
  end
  return {
    start = { line = first_line - 1, character = math.max(first_column - 1, 0) },
    ['end'] = { line = last_line - 1, character = last_column },
  }
end

return M
