-- An offered edit, as whole lines of a buffer. It holds only for the text that it was made for.
local documents = require('tenon.server.documents')
local text = require('tenon.buffer.text')

local api = vim.api

local M = {}

---@class tenon.NextEdit As `tenon/nextEdit` gives it.
---@field id string
---@field textDocument { uri: string, version: integer|vim.NIL } A closed file has no version.
---@field range lsp.Range
---@field text string
---@field note? string|vim.NIL

---@class tenon.Offer From `row` on, counted from 0, the `old` lines become the `new` ones.
---@field id string
---@field buf integer
---@field row integer
---@field old string[]
---@field new string[]
---@field column integer Where the first of the old lines begins to change.
---@field note? string What the user has to write there. Such an offer has no text, and the key only goes there.
---@field visited? boolean The key has taken the cursor there.
---@field ended? boolean The text has changed, or the offer is no longer wanted.

---The server counts the columns of any other line differently.
---@param line string
---@return boolean
local function is_utf8(line)
  local rest = line
    :gsub('[\194-\223][\128-\191]', ' ')
    :gsub('[\224-\239][\128-\191][\128-\191]', ' ')
    :gsub('[\240-\244][\128-\191][\128-\191][\128-\191]', ' ')
  return not rest:find('[\128-\255]')
end

---@param buf integer
---@return boolean
local function is_writable(buf)
  return vim.bo[buf].modifiable and not vim.bo[buf].readonly
end

---@param buf integer
---@param edit tenon.NextEdit
---@return string[] old, string[] new The lines that its range touches.
local function lines_of(buf, edit)
  local from = edit.range.start
  local to = edit.range['end']
  local old = api.nvim_buf_get_lines(buf, from.line, to.line + 1, false)
  local last = old[to.line - from.line + 1]
  local new = vim.split(edit.text, vim.bo[buf].fileformat == 'mac' and '\r' or '\n', { plain = true })
  new[1] = (old[1] or ''):sub(1, from.character) .. new[1]
  new[#new] = new[#new] .. (last or ''):sub(to.character + 1)
  if not last and new[#new] == '' then -- The range ends after the last line's end.
    table.remove(new)
  end
  return old, new
end

---@param edit tenon.NextEdit
---@return tenon.Offer? offer Nil if it is for an older text, or cannot be made.
function M.from(edit)
  local buf = documents.buffer(edit.textDocument.uri)
  if not (buf and documents.version(buf) == edit.textDocument.version and is_writable(buf)) then
    return nil
  end
  local old, new = lines_of(buf, edit)
  local row = edit.range.start.line
  if type(edit.note) == 'string' and edit.note ~= '' then
    local note = vim.fn.strtrans(edit.note --[[@as string]])
    return {
      id = edit.id,
      buf = buf,
      row = row,
      old = old,
      new = old,
      column = edit.range.start.character,
      note = note,
    }
  end
  while #old > 0 and old[#old] == new[#new] do
    table.remove(old)
    table.remove(new)
  end
  while #old > 0 and old[1] == new[1] do
    table.remove(old, 1)
    table.remove(new, 1)
    row = row + 1
  end
  local column = (#old > 0 and row == edit.range.start.line) and edit.range.start.character or 0
  if #old + #new > 0 and vim.iter(old):all(is_utf8) then
    return { id = edit.id, buf = buf, row = row, old = old, new = new, column = column }
  end
end

---End the offer at any change of this buffer. The changedtick would end it at a save too.
---@param offer tenon.Offer
---@param buf integer
---@param on_end fun()
function M.end_on_change(offer, buf, on_end)
  local function finish()
    if not offer.ended then
      offer.ended = true
      on_end()
    end
    return true
  end
  api.nvim_buf_attach(buf, false, { on_lines = finish, on_reload = finish, on_detach = finish })
end

---@param offer tenon.Offer
---@return boolean
function M.is_valid(offer)
  return not offer.ended
    and api.nvim_buf_is_loaded(offer.buf)
    and is_writable(offer.buf)
    and vim.deep_equal(api.nvim_buf_get_lines(offer.buf, offer.row, offer.row + #offer.old, false), offer.old)
end

---@param offer tenon.Offer
---@return integer first, integer last The lines, from 1, that it changes. New lines count as the one above.
function M.lines(offer)
  local first = #offer.old > 0 and offer.row + 1 or math.max(offer.row, 1)
  return first, math.max(offer.row + #offer.old, first)
end

---@param offer tenon.Offer
---@return integer line, integer column Just after the new text, once it is made.
function M.end_of_new_text(offer)
  local last = offer.new[#offer.new]
  if not last then
    return math.min(offer.row + 1, api.nvim_buf_line_count(offer.buf)), 0
  end
  local _, tail = text.shared_ends(offer.old[#offer.old] or '', last)
  local column = #last - tail
  if last:sub(column, column):find('[%w_]') then
    column = column + #last:match('^[%w_]*', column + 1) -- The cursor goes to the end of the word.
  end
  return offer.row + #offer.new, column
end

return M
