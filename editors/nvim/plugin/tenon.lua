if vim.g.loaded_tenon then
  return
end
vim.g.loaded_tenon = true

if vim.fn.has('nvim-0.11') == 0 then
  return vim.api.nvim_create_user_command('Tenon', function()
    vim.notify('Tenon needs Neovim 0.11 or newer.', vim.log.levels.ERROR)
  end, { nargs = '*', range = true })
end

vim.api.nvim_create_user_command('Tenon', function(invocation)
  require('tenon.commands').run(invocation)
end, {
  nargs = '*',
  range = true,
  desc = 'Give Tenon a task, or answer it',
  complete = function(lead, line, position)
    return require('tenon.commands').complete(lead, line:sub(1, position))
  end,
})

require('tenon.core.events').on('server_starting', function()
  require('tenon.bootstrap')
end)

local on = require('tenon.core.autocmds').group('plugin')

-- The server takes seconds to load, which pass while the task is typed.
on('CmdlineChanged', function()
  if vim.fn.getcmdline():find('^%A*Tenon %S') then
    if require('tenon.server.executable').find() then
      require('tenon.server').ensure()
    end
    return true
  end
end, ':')

on('DiagnosticChanged', function(event)
  if next(vim.tbl_get(event, 'data', 'diagnostics') or {}) then
    vim.schedule_wrap(require('tenon.server.stand_in').attach)(event.buf)
  end
end)

---@param modes string|string[]
---@param name string
---@param action string|function
local function plug(modes, name, action)
  local words = name:gsub('_', '-')
  vim.keymap.set(modes, ('<Plug>(tenon-%s)'):format(words), action, { desc = 'Tenon: ' .. words })
end

---Return an action that loads its module only when it is first used.
---@param module string
---@param name string
---@return function
local function lazy(module, name)
  return function()
    require(module)[name]()
  end
end

plug({ 'n', 'x' }, 'task', ':Tenon ')
plug({ 'n', 'x' }, 'inline_edit', lazy('tenon.inline_edit', 'start_here'))
plug('n', 'toggle', lazy('tenon.chat', 'toggle'))
plug({ 'n', 'i' }, 'next_edit', lazy('tenon.next_edit', 'accept_or_trigger'))
plug({ 'n', 'i' }, 'next_edit_dismiss', lazy('tenon.next_edit', 'dismiss'))

for name in pairs(require('tenon.review.keys').KEYS) do
  plug('n', name, function()
    if not require('tenon.inline_edit').take_key(name) then
      require('tenon.review')[name:gsub('-', '_')]()
    end
  end)
end

for _, name in ipairs({ 'trigger', 'accept', 'accept_word', 'accept_line', 'dismiss' }) do
  plug('i', 'suggest_' .. name, lazy('tenon.suggest', name))
end

-- This comes later, so that it does not hold up the start, and a setup() after this file counts.
vim.schedule(function()
  if require('tenon.core.options').wants_autostart() then
    require('tenon.server').autostart()
  end
end)
