-- Lends a buffer the review's keys, leaving out any that would get in the way of the user's own.
local M = {}

---By the name of the function in `tenon.review`.
M.KEYS = {
  accept_hunk = '<LocalLeader>a',
  reject_hunk = '<LocalLeader>r',
  reject_with_reason = '<LocalLeader>w',
  accept_file = '<LocalLeader>f',
  reject_file = '<LocalLeader>F',
  accept_all = '<LocalLeader>A',
  reject_all = '<LocalLeader>R',
  edit = '<LocalLeader>e',
  view_hunk = '<LocalLeader>v',
  next_hunk = ']h',
  previous_hunk = '[h',
}

local HINTS = {
  { 'accept_hunk', 'accept' },
  { 'reject_hunk', 'reject' },
  { 'reject_with_reason', 'say why' },
  { 'edit', 'edit' },
  { 'accept_all', 'accept all' },
  { 'next_hunk', 'next' },
}
local FILE_HINTS =
  { { 'accept_file', 'accept file' }, { 'reject_file', 'reject file' }, { 'reject_all', 'reject all' } }
local DESCRIPTION = 'Tenon review: '

---@class tenon.Hints
---@field choices string[] How to decide on a hunk.
---@field files? string[] How to decide on one file of several.
---@field rest string How to read a hunk that is too tall.

---@type tenon.Hints Until the user asks for the keys.
M.COMMANDS = { choices = { ':Tenon review', ':Tenon approve', ':Tenon reject' }, rest = 'see :Tenon review' }

---@type table<integer, tenon.Hints> By the buffers that have the keys.
local hints_by_buffer = {}

---@param buf integer
---@param actions table<string, any>
---@return tenon.Hints
function M.map(buf, actions)
  if hints_by_buffer[buf] then
    return hints_by_buffer[buf]
  end
  local lent = {}
  vim.api.nvim_buf_call(buf, function()
    for name, key in pairs(M.KEYS) do
      if vim.fn.mapcheck(key, 'n') == '' then
        vim.keymap.set('n', key, actions[name], { buffer = buf, desc = DESCRIPTION .. name:gsub('_', ' ') })
        lent[name] = vim.fn.keytrans(vim.keycode(key))
      end
    end
  end)
  ---@param wanted string[][]
  ---@return string[]
  local function describe(wanted)
    local hints = {}
    for _, hint in ipairs(wanted) do
      if lent[hint[1]] then
        table.insert(hints, lent[hint[1]] .. ' ' .. hint[2])
      end
    end
    return hints
  end
  local hints = describe(HINTS)
  if not (lent.accept_hunk and lent.reject_hunk) then
    hints = { ':Tenon approve', ':Tenon reject', unpack(hints) }
  end
  local rest = lent.view_hunk and lent.view_hunk .. ' shows them' or 'see the panel'
  hints_by_buffer[buf] = { choices = hints, files = describe(FILE_HINTS), rest = rest }
  return hints_by_buffer[buf]
end

---@param buf integer
function M.unmap(buf)
  local has_keys = hints_by_buffer[buf] and vim.api.nvim_buf_is_valid(buf)
  hints_by_buffer[buf] = nil
  for _, mapping in ipairs(has_keys and vim.api.nvim_buf_get_keymap(buf, 'n') or {}) do
    if vim.startswith(mapping.desc or '', DESCRIPTION) then
      vim.keymap.del('n', mapping.lhs, { buffer = buf })
    end
  end
end

function M.unmap_all()
  vim.iter(vim.tbl_keys(hints_by_buffer)):each(M.unmap)
end

---@return boolean
function M.are_mapped()
  return next(hints_by_buffer) ~= nil
end

return M
