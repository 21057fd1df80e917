-- The text that an inline edit is for. It is marked while the user writes the instruction and the server starts,
-- since the buffer may change meanwhile.
local selection = require('tenon.server.selection')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.inline_edit_target')

---@alias tenon.EditTarget { buf: integer, mark: integer }

---Return the Visual selection, or else an empty range at the cursor.
---@return lsp.Range
function M.range_here()
  local line = api.nvim_get_current_line()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  -- In Normal mode the cursor cannot pass the last character, so there it stands for the line's end.
  local is_at_end = vim.fn.mode() == 'n' and vim.fn.strchars(line:sub(column + 1), true) <= 1
  local position = { line = row - 1, character = is_at_end and #line or column }
  return selection.range() or { start = position, ['end'] = position }
end

---@param range lsp.Range
---@return boolean
function M.is_empty(range)
  return vim.deep_equal(range.start, range['end'])
end

---@param range lsp.Range In the current buffer.
---@return tenon.EditTarget
function M.mark(range)
  local mark = api.nvim_buf_set_extmark(0, namespace, range.start.line, range.start.character, {
    end_row = range['end'].line,
    end_col = range['end'].character,
    right_gravity = not M.is_empty(range),
    hl_group = 'Visual',
    strict = false,
  })
  return { buf = api.nvim_get_current_buf(), mark = mark }
end

---Remove the mark, and return where it was.
---@param target tenon.EditTarget
---@return lsp.Range? range Nil if the buffer has been closed.
function M.take(target)
  if not api.nvim_buf_is_loaded(target.buf) then
    return nil
  end
  local found = api.nvim_buf_get_extmark_by_id(target.buf, namespace, target.mark, { details = true })
  local row, column, details = unpack(found)
  api.nvim_buf_del_extmark(target.buf, namespace, target.mark)
  return details
    and {
      start = { line = row, character = column },
      ['end'] = { line = details.end_row, character = details.end_col },
    }
end

return M
