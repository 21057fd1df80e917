if vim.g.loaded_tenon then
  return
end
vim.g.loaded_tenon = true

vim.api.nvim_create_user_command('Tenon', function(invocation)
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.notify('Tenon needs Neovim 0.11 or newer.', vim.log.levels.ERROR)
  end
  require('tenon.command').run(invocation)
end, {
  nargs = '*',
  range = true,
  desc = 'Give Tenon a task, or answer it',
  complete = function(lead, line)
    return require('tenon.command').complete(lead, line)
  end,
})
