-- The suggestion on show. It holds only for the text and the cursor that it was made for.
local documents = require('tenon.server.documents')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.suggestion')

---@class tenon.InsertPosition The cursor in Insert mode, in one version of a buffer.
---@field buf integer
---@field tick integer
---@field row integer From 0.
---@field before string The line up to the cursor.
---@field after string

---@type { spot: tenon.InsertPosition, text: string, outdated: boolean? }?
local shown
---@type { spot: tenon.InsertPosition, text: string, length: integer }? Accepted, and about to be inserted.
local accepted

---@return tenon.InsertPosition? spot None outside Insert mode, or outside a file.
function M.position()
  local buf = api.nvim_get_current_buf()
  if api.nvim_get_mode().mode:sub(1, 1) ~= 'i' or not documents.uri(buf) then
    return nil
  end
  local row, column = unpack(api.nvim_win_get_cursor(0))
  local line, tick = api.nvim_get_current_line(), api.nvim_buf_get_changedtick(buf)
  return { buf = buf, tick = tick, row = row - 1, before = line:sub(1, column), after = line:sub(column + 1) }
end

---@return boolean
function M.is_shown()
  return shown ~= nil
end

---@return boolean cleared
function M.clear()
  local was = shown
  shown = nil
  if was and api.nvim_buf_is_valid(was.spot.buf) then
    api.nvim_buf_clear_namespace(was.spot.buf, namespace, 0, -1)
  end
  return was ~= nil
end

---Notices changes to other lines. The changedtick cannot tell them from typing, or from a menu opening.
---@param watched { spot: tenon.InsertPosition, outdated: boolean? }
local function watch(watched)
  api.nvim_buf_attach(watched.spot.buf, false, {
    on_lines = function(_, _, _, first, last, new_last)
      local row = watched.spot.row
      watched.outdated = watched.outdated or first ~= row or last ~= row + 1 or new_last ~= row + 1
      return watched ~= shown
    end,
  })
end

---@param spot tenon.InsertPosition
---@param text string
function M.show(spot, text)
  M.clear()
  if text == '' then
    return
  end
  shown = { spot = spot, text = text:gsub('\r\n?', '\n') }
  watch(shown)
  local lines = {}
  for line in vim.gsplit(shown.text:gsub('\t', (' '):rep(vim.bo[spot.buf].tabstop)), '\n') do
    table.insert(lines, { { line, 'TenonSuggestion' } })
  end
  api.nvim_buf_set_extmark(spot.buf, namespace, spot.row, #spot.before, {
    virt_text = table.remove(lines, 1),
    virt_text_pos = 'inline',
    virt_lines = lines,
    hl_mode = 'combine',
  })
end

---@param spot tenon.InsertPosition
---@param earlier tenon.InsertPosition
---@return string? typed None if the line differs in any other way.
local function typed_since(spot, earlier)
  local same_line = spot.buf == earlier.buf and spot.row == earlier.row and spot.after == earlier.after
  if same_line and vim.startswith(spot.before, earlier.before) then
    return spot.before:sub(#earlier.before + 1)
  end
end

---Shortens the suggestion if the user has typed along it, and drops it after any other change.
---@return boolean remains
function M.follow()
  local spot = shown and not shown.outdated and M.position()
  local typed = shown and spot and typed_since(spot, shown.spot)
  if shown and spot and typed and vim.startswith(shown.text, typed) then
    M.show(spot, shown.text:sub(#typed + 1))
  else
    M.clear()
  end
  return shown ~= nil
end

---The text goes in through the typeahead: an `expr` mapping may not edit, and later keys must come after it.
---@param length fun(text: string): integer How many bytes to take.
---@return boolean accepted
function M.accept(length)
  -- Keys that come in a burst fire no autocommand between them.
  if not M.follow() or not shown then
    return false
  end
  accepted = { spot = shown.spot, text = shown.text, length = length(shown.text) }
  local close_menu = vim.fn.pumvisible() == 1 and '<C-x><C-z>' or ''
  api.nvim_feedkeys(
    vim.keycode(close_menu .. "<Cmd>lua require('tenon.suggest.ghost_text').insert()<CR>"),
    'in',
    false
  )
  return true
end

function M.insert()
  local taken, spot = accepted, M.position()
  accepted = nil
  if not (taken and spot and typed_since(spot, taken.spot) == '') then
    return
  end
  local lines, column = vim.split(taken.text:sub(1, taken.length), '\n'), #spot.before
  api.nvim_buf_set_text(spot.buf, spot.row, column, spot.row, column, lines)
  api.nvim_win_set_cursor(0, { spot.row + #lines, (#lines == 1 and column or 0) + #lines[#lines] })
  M.show(assert(M.position()), taken.text:sub(taken.length + 1))
end

return M
