-- Lends the server what the editor knows, from the moment it starts.
local diagnostics = require('tenon.intelligence.diagnostics')
local events = require('tenon.core.events')
local language_servers = require('tenon.intelligence.language_servers')

local M = {}

function M.setup()
  vim.api.nvim_create_autocmd({ 'FocusGained', 'ShellCmdPost', 'TermLeave' }, {
    group = vim.api.nvim_create_augroup('tenon.intelligence', {}),
    callback = vim.schedule_wrap(language_servers.follow_disk),
  })
  events.listen(function(event)
    if event.type == 'server_started' then
      diagnostics.follow()
    elseif event.type == 'server_stopped' then
      diagnostics.stop()
    end
  end)
end

return M
