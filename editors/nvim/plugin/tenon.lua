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

-- The server takes seconds to load, which pass while the task is typed.
vim.api.nvim_create_autocmd('CmdlineChanged', {
  group = vim.api.nvim_create_augroup('tenon.warm_up', {}),
  pattern = ':',
  callback = function()
    if vim.fn.getcmdline():find('^%A*Tenon %S') then
      if require('tenon.server.executable').find() then
        require('tenon.server').ensure()
      end
      return true
    end
  end,
})

vim.api.nvim_create_autocmd('DiagnosticChanged', {
  group = vim.api.nvim_create_augroup('tenon.starter', {}),
  callback = function(event)
    if next(vim.tbl_get(event, 'data', 'diagnostics') or {}) then
      vim.schedule(function()
        require('tenon.server.stand_in').attach(event.buf)
      end)
    end
  end,
})

---@param modes string|string[]
---@param name string
---@param action string|function
local function plug(modes, name, action)
  local words = name:gsub('_', '-')
  vim.keymap.set(modes, ('<Plug>(tenon-%s)'):format(words), action, { desc = 'Tenon: ' .. words })
end

plug({ 'n', 'x' }, 'task', ':Tenon ')

plug('n', 'toggle', function()
  require('tenon.chat').toggle()
end)

-- stylua: ignore
for _, name in ipairs({
  'accept_hunk', 'reject_hunk', 'reject_with_reason', 'accept_file', 'reject_file', 'accept_all', 'reject_all',
  'view_hunk', 'edit', 'next_hunk', 'previous_hunk',
}) do
  plug('n', name, function()
    require('tenon.review')[name]()
  end)
end

for _, name in ipairs({ 'trigger', 'accept', 'accept_word', 'accept_line', 'dismiss' }) do
  plug('i', 'suggest_' .. name, function()
    require('tenon.suggest')[name]()
  end)
end

plug({ 'n', 'i' }, 'next_edit', function()
  require('tenon.next_edit').accept_or_trigger()
end)

plug({ 'n', 'i' }, 'next_edit_dismiss', function()
  require('tenon.next_edit').dismiss()
end)

-- Later, so that a setup() after this file counts.
vim.schedule(function()
  if vim.g.tenon ~= nil then
    require('tenon.core.options').autostart()
  end
end)
