-- The suggestion that is shown. It holds only for the text and the cursor that it was made for.
local documents = require('tenon.server.documents')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.suggestion')
local INSERT = "<Cmd>lua require('tenon.suggest.ghost_text').insert()<CR>"

---@class tenon.InsertPosition The cursor in Insert mode, in one version of a buffer.
---@field buf integer
---@field tick integer
---@field row integer From 0.
---@field before string The line up to the cursor.
---@field after string

---@type { position: tenon.InsertPosition, text: string, outdated: boolean? }?
local shown
---@type { position: tenon.InsertPosition, text: string, length: integer }? What is about to be inserted.
local accepted

---@return tenon.InsertPosition? position Nil outside Insert mode, or outside a file.
function M.position()
  local buf = api.nvim_get_current_buf()
  if not api.nvim_get_mode().mode:find('^i') or not documents.uri(buf) then
    return nil
  end
  local row, column = unpack(api.nvim_win_get_cursor(0))
  local line = api.nvim_get_current_line()
  local tick = api.nvim_buf_get_changedtick(buf)
  return { buf = buf, tick = tick, row = row - 1, before = line:sub(1, column), after = line:sub(column + 1) }
end

---@return boolean
function M.is_shown()
  return shown ~= nil
end

function M.clear()
  if shown and api.nvim_buf_is_valid(shown.position.buf) then
    api.nvim_buf_clear_namespace(shown.position.buf, namespace, 0, -1)
  end
  shown = nil
end

---@param position tenon.InsertPosition
---@param text string
function M.show(position, text)
  M.clear()
  if text == '' then
    return
  end
  local suggestion = { position = position, text = text:gsub('\r\n?', '\n') }
  shown = suggestion
  -- The changedtick cannot tell a change of another line from typing, or from a menu opening.
  api.nvim_buf_attach(position.buf, false, {
    on_lines = function(_, _, _, first, last, new_last)
      local is_own_line = first == position.row and last == first + 1 and new_last == last
      suggestion.outdated = suggestion.outdated or not is_own_line
      return suggestion ~= shown
    end,
  })
  local lines = {}
  for line in vim.gsplit(suggestion.text:gsub('\t', (' '):rep(vim.bo[position.buf].tabstop)), '\n') do
    table.insert(lines, { { line, 'TenonSuggestion' } })
  end
  api.nvim_buf_set_extmark(position.buf, namespace, position.row, #position.before, {
    virt_text = table.remove(lines, 1),
    virt_text_pos = 'inline',
    virt_lines = lines,
    hl_mode = 'combine',
  })
end

---@param earlier tenon.InsertPosition
---@return string? typed Nil if the cursor's line differs in any other way.
local function typed_since(earlier)
  local now = M.position()
  local is_same_line = now
    and now.buf == earlier.buf
    and now.row == earlier.row
    and now.after == earlier.after
  if now and is_same_line and vim.startswith(now.before, earlier.before) then
    return now.before:sub(#earlier.before + 1)
  end
end

---Shorten the suggestion if the user has typed along it, and drop it after any other change.
---@return boolean remains
function M.follow_typing()
  local typed = shown and not shown.outdated and typed_since(shown.position)
  if shown and typed and vim.startswith(shown.text, typed) then
    M.show(assert(M.position()), shown.text:sub(#typed + 1))
  else
    M.clear()
  end
  return shown ~= nil
end

---The text goes in through the typeahead: an `expr` mapping may not edit, and later keys must come after it.
---@param length fun(text: string): integer How many bytes to take.
---@return boolean accepted
function M.accept(length)
  M.follow_typing() -- Keys that come in a burst fire no autocommand between them.
  if not shown then
    return false
  end
  accepted = { position = shown.position, text = shown.text, length = length(shown.text) }
  local close_menu = vim.fn.pumvisible() == 1 and '<C-x><C-z>' or ''
  api.nvim_feedkeys(vim.keycode(close_menu .. INSERT), 'in', false)
  return true
end

function M.insert()
  local taken = accepted
  accepted = nil
  if not taken or typed_since(taken.position) ~= '' then
    return
  end
  local lines = vim.split(taken.text:sub(1, taken.length), '\n')
  local row = taken.position.row
  local column = #taken.position.before
  api.nvim_buf_set_text(0, row, column, row, column, lines)
  local last_line_start = #lines == 1 and column or 0
  api.nvim_win_set_cursor(0, { row + #lines, last_line_start + #lines[#lines] })
  M.show(assert(M.position()), taken.text:sub(taken.length + 1))
end

return M
