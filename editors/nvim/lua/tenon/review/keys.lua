-- Maps the review's keys in a buffer, leaving out any that would get in the way of the user's own.
local M = {}

---Each key is mapped to `<Plug>(tenon-NAME)`.
M.KEYS = {
  ['accept-hunk'] = '<LocalLeader>a',
  ['reject-hunk'] = '<LocalLeader>r',
  ['reject-with-reason'] = '<LocalLeader>w',
  ['accept-file'] = '<LocalLeader>f',
  ['reject-file'] = '<LocalLeader>F',
  ['accept-all'] = '<LocalLeader>A',
  ['reject-all'] = '<LocalLeader>R',
  ['edit'] = '<LocalLeader>e',
  ['view-hunk'] = '<LocalLeader>v',
  ['next-hunk'] = ']h',
  ['previous-hunk'] = '[h',
}

local HUNK_HINTS = {
  { 'accept-hunk', 'accept' },
  { 'reject-hunk', 'reject' },
  { 'reject-with-reason', 'say why' },
  { 'edit', 'edit' },
  { 'accept-all', 'accept all' },
  { 'next-hunk', 'next' },
}
local FILE_HINTS =
  { { 'accept-file', 'accept file' }, { 'reject-file', 'reject file' }, { 'reject-all', 'reject all' } }

---@class tenon.Hints
---@field hunk string[] How to decide on a hunk.
---@field file? string[] How to decide on one file of several.
---@field view string How to read a hunk that is too tall.

---@type tenon.Hints These serve until the user asks for the keys.
M.COMMAND_HINTS =
  { hunk = { ':Tenon review', ':Tenon approve', ':Tenon reject' }, view = 'see :Tenon review' }

---@type table<integer, tenon.Hints> By the buffers that have the keys.
local hints_by_buffer = {}

---@param wanted string[][] Each is a name and its words.
---@param mapped table<string, string> The keys, by name.
---@return string[]
local function describe(wanted, mapped)
  local hints = {}
  for _, hint in ipairs(wanted) do
    local name, words = unpack(hint)
    if mapped[name] then
      table.insert(hints, mapped[name] .. ' ' .. words)
    end
  end
  return hints
end

---@param buf integer
---@return tenon.Hints
function M.map(buf)
  if hints_by_buffer[buf] then
    return hints_by_buffer[buf]
  end
  local mapped = {}
  vim.api.nvim_buf_call(buf, function()
    for name, key in pairs(M.KEYS) do
      if vim.fn.mapcheck(key, 'n') == '' then
        local options = { buffer = buf, desc = 'Tenon review: ' .. name:gsub('-', ' ') }
        vim.keymap.set('n', key, ('<Plug>(tenon-%s)'):format(name), options)
        mapped[name] = vim.fn.keytrans(vim.keycode(key))
      end
    end
  end)
  local hunk_hints = describe(HUNK_HINTS, mapped)
  if not (mapped['accept-hunk'] and mapped['reject-hunk']) then
    hunk_hints = { ':Tenon approve', ':Tenon reject', unpack(hunk_hints) }
  end
  local view = describe({ { 'view-hunk', 'shows them' } }, mapped)[1] or 'see the panel'
  hints_by_buffer[buf] = { hunk = hunk_hints, file = describe(FILE_HINTS, mapped), view = view }
  return hints_by_buffer[buf]
end

---@param buf integer
function M.unmap(buf)
  if hints_by_buffer[buf] and vim.api.nvim_buf_is_valid(buf) then
    for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(buf, 'n')) do
      if vim.startswith(mapping.desc or '', 'Tenon review: ') then
        vim.keymap.del('n', mapping.lhs, { buffer = buf })
      end
    end
  end
  hints_by_buffer[buf] = nil
end

---@return integer[] buffers Those that have the keys.
function M.buffers()
  return vim.tbl_keys(hints_by_buffer)
end

return M
