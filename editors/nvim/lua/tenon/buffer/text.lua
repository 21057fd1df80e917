-- A buffer as the exact text of its file, and back.
local M = {}

---@class tenon.Layout How lines become a file.
---@field fileformat string
---@field endofline boolean

M.ENDINGS = { unix = '\n', dos = '\r\n', mac = '\r' }

---@param buf integer
---@return tenon.Layout
function M.layout(buf)
  return { fileformat = vim.bo[buf].fileformat, endofline = vim.bo[buf].endofline }
end

---Return no lines for an empty file, which the API shows just like a file of one newline.
---@param buf integer
---@return string[]
function M.lines(buf)
  local lines = vim.api.nvim_buf_get_lines(buf, 0, -1, true)
  if #lines == 1 and lines[1] == '' and vim.api.nvim_buf_call(buf, vim.fn.wordcount).bytes == 0 then
    return {}
  end
  return lines
end

---@param buf integer
---@return string
function M.of(buf)
  local lines = M.lines(buf)
  if #lines > 0 and vim.bo[buf].endofline then
    table.insert(lines, '')
  end
  return table.concat(lines, M.ENDINGS[vim.bo[buf].fileformat])
end

---Return the lines and layout that give this text. The layout changes only where it must.
---@param text string
---@param current tenon.Layout
---@return string[], tenon.Layout
function M.split(text, current)
  if text == '' then
    return {}, current
  end
  local fileformat = current.fileformat
  local has_bare_newline = text:find('^\n') or text:find('[^\r]\n')
  if has_bare_newline or (fileformat == 'mac' and text:find('\n', 1, true)) then
    fileformat = 'unix'
  end
  local lines = vim.split(text, M.ENDINGS[fileformat], { plain = true })
  local endofline = lines[#lines] == ''
  if endofline then
    table.remove(lines)
  end
  return lines, { fileformat = fileformat, endofline = endofline }
end

---Return what ends a line in positions. A CR does so only in a text that has CRs and no newlines.
---@param text string
---@return string
function M.separator(text)
  local has_only_crs = not text:find('\n', 1, true) and text:find('\r', 1, true)
  return has_only_crs and '\r' or '\n'
end

---@param line string
---@param index integer
local function inside_character(line, index)
  local byte = line:byte(index) or 0
  return byte >= 0x80 and byte < 0xC0
end

---@param old string
---@param new string
---@return integer head, integer tail The bytes that both share at the start and at the end, in whole characters.
function M.shared_ends(old, new)
  local shorter = math.min(#old, #new)
  local head = 0
  while head < shorter and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  while head > 0 and inside_character(old, head + 1) do
    head = head - 1
  end
  local tail = 0
  while head + tail < shorter and old:byte(#old - tail) == new:byte(#new - tail) do
    tail = tail + 1
  end
  while tail > 0 and inside_character(old, #old - tail + 1) do
    tail = tail - 1
  end
  return head, tail
end

---@param text string
---@param edits lsp.TextEdit[] In order, with UTF-8 positions.
---@return string
function M.edited(text, edits)
  local starts = { 0 }
  for after in text:gmatch(M.separator(text) .. '()') do
    table.insert(starts, after - 1)
  end
  ---@param position lsp.Position
  local function offset(position)
    return (starts[position.line + 1] or #text) + position.character
  end
  local pieces = {}
  local done = 0
  for _, edit in ipairs(edits) do
    table.insert(pieces, text:sub(done + 1, offset(edit.range.start)))
    table.insert(pieces, edit.newText)
    done = offset(edit.range['end'])
  end
  return table.concat(pieces) .. text:sub(done + 1)
end

return M
