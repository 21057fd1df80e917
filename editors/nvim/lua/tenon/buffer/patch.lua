-- Gives a buffer a new text as one undo step, touching only what differs.
local line_diff = require('tenon.buffer.line_diff')
local text = require('tenon.buffer.text')

local api = vim.api

local M = {}

---@param buf integer
---@param row integer
---@param old string
---@param new string
local function change_line(buf, row, old, new)
  local head, tail = text.shared_ends(old, new)
  api.nvim_buf_set_text(buf, row, head, row, #old - tail, { new:sub(head + 1, #new - tail) })
end

---@param buf integer
---@param first integer The row of the old lines.
---@param old string[]
---@param new string[]
local function change_lines(buf, first, old, new)
  if #old == 0 or #new == 0 then
    return api.nvim_buf_set_lines(buf, first, first + #old, true, new)
  end
  for change in vim.iter(line_diff.between(old, new)):rev() do
    local row = first + change.row
    local paired = math.min(change.removed, change.added)
    if change.removed ~= change.added then
      local rest = vim.list_slice(new, change.new_row + paired + 1, change.new_row + change.added)
      api.nvim_buf_set_lines(buf, row + paired, row + change.removed, true, rest)
    end
    for index = 1, paired do
      change_line(buf, row + index - 1, old[change.row + index], new[change.new_row + index])
    end
  end
end

---Setting 'undolevels' closes the undo step, also in insert mode.
---@param buf integer
function M.close_undo_step(buf)
  api.nvim_buf_call(buf, function()
    vim.cmd('let &l:undolevels = &l:undolevels')
  end)
end

---@param buf integer
---@param layout tenon.Layout
local function set_layout(buf, layout)
  vim.bo[buf].fileformat = layout.fileformat
  vim.bo[buf].endofline = layout.endofline
end

---Undo knows only lines, so the layout is made to follow it.
---@param buf integer
---@param before tenon.Layout
---@param after tenon.Layout
local function restore_layout_on_undo(buf, before, after)
  local step = vim.fn.undotree(buf).seq_cur
  local applied = true
  api.nvim_create_autocmd({ 'TextChanged', 'BufWritePre' }, {
    buffer = buf,
    callback = function()
      local current = vim.fn.undotree(buf).seq_cur
      if (applied and current < step) or (not applied and current == step) then
        applied = not applied
        set_layout(buf, applied and after or before)
      end
    end,
  })
end

---Saving would turn what the encoding cannot hold into question marks.
---@param buf integer
---@param lines string[]
local function check_encoding(buf, lines)
  local encoding = vim.bo[buf].fileencoding
  if encoding == '' or encoding:find('^utf') or encoding:find('^ucs') then
    return
  end
  local present = {}
  for _, line in ipairs(text.lines(buf)) do
    present[line] = true
  end
  for _, line in ipairs(lines) do
    local encoded = not present[line] and (vim.iconv(line, 'utf-8', encoding) or '')
    if encoded and vim.iconv(encoded, encoding, 'utf-8') ~= line then
      error(("the buffer's encoding, %s, cannot hold this line: %s"):format(encoding, line), 0)
    end
  end
end

---@param buf integer
---@param new string
function M.apply(buf, new)
  local before = text.layout(buf)
  local lines, after = text.split(new, before)
  check_encoding(buf, lines)
  local layout_changes = not vim.deep_equal(before, after)
  M.close_undo_step(buf)
  if layout_changes then
    api.nvim_buf_set_text(buf, 0, 0, 0, 0, { '' }) -- This makes an undo step even if no line changes.
  end
  local old = text.lines(buf)
  if #old == 0 then
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  else
    change_lines(buf, 0, old, lines)
  end
  M.close_undo_step(buf)
  if layout_changes then
    set_layout(buf, after)
    restore_layout_on_undo(buf, before, after)
  end
end

---@param buf integer
---@param row integer From 0.
---@param old string[] The lines that are there.
---@param new string[]
function M.replace(buf, row, old, new)
  check_encoding(buf, new)
  M.close_undo_step(buf)
  change_lines(buf, row, old, new)
  M.close_undo_step(buf)
end

return M
