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
  ['close-review'] = '<LocalLeader>q',
  ['next-hunk'] = ']h',
  ['previous-hunk'] = '[h',
}

---Each hint is a key's name and its words. `commands` stand in for keys that are not mapped.
local HINTS = {
  proposal = {
    hunk = {
      { 'accept-hunk', 'accept' },
      { 'reject-hunk', 'reject' },
      { 'reject-with-reason', 'say why' },
      { 'edit', 'edit' },
      { 'accept-all', 'accept all' },
      { 'next-hunk', 'next' },
    },
    file = {
      { 'accept-file', 'accept file' },
      { 'reject-file', 'reject file' },
      { 'reject-all', 'reject all' },
    },
    commands = { ':Tenon approve', ':Tenon reject' },
  },
  result = {
    hunk = {
      { 'accept-hunk', 'keep' },
      { 'reject-hunk', 'revert' },
      { 'reject-with-reason', 'comment' },
      { 'next-hunk', 'next' },
      { 'close-review', 'close' },
    },
    file = { { 'accept-file', 'keep file' }, { 'reject-file', 'revert file' }, { 'accept-all', 'keep all' } },
    commands = { ':Tenon review keep', ':Tenon review revert' },
  },
  inline_streaming = { hunk = { { 'reject-hunk', 'stop' } }, commands = { ':Tenon inline-edit reject' } },
  inline_ready = {
    hunk = { { 'accept-hunk', 'accept' }, { 'reject-hunk', 'reject' }, { 'edit', 'refine' } },
    commands = { ':Tenon inline-edit accept|reject|refine' },
  },
  inline_failed = {
    hunk = { { 'edit', 'try again' }, { 'reject-hunk', 'close' } },
    commands = { ':Tenon inline-edit refine|reject' },
  },
}

M.is_held = false -- An inline edit is open, so the keys stay while the user types.

---@class tenon.Hints
---@field hunk string[] How to decide on a hunk.
---@field file? string[] How to decide on one file of several.
---@field view string How to read a hunk that is too tall.

---@type tenon.Hints These serve until the user asks for the keys.
M.COMMAND_HINTS =
  { hunk = { ':Tenon review', ':Tenon approve', ':Tenon reject' }, view = 'see :Tenon review' }

---@alias tenon.HintsByKind table<string, tenon.Hints> By the names in `HINTS`.

---@type table<integer, tenon.HintsByKind> By the buffers that have the keys.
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
---@return tenon.HintsByKind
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
  hints_by_buffer[buf] = vim.tbl_map(function(wanted)
    local hunk_hints = describe(wanted.hunk, mapped)
    if not (mapped['accept-hunk'] and mapped['reject-hunk']) then
      hunk_hints = vim.list_extend(vim.list_slice(wanted.commands), hunk_hints)
    end
    local view = describe({ { 'view-hunk', 'shows them' } }, mapped)[1] or 'see the panel'
    return { hunk = hunk_hints, file = describe(wanted.file or {}, mapped), view = view }
  end, HINTS)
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
