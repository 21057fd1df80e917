-- :checkhealth tenon
local executable = require('tenon.server.executable')
local language_servers = require('tenon.intelligence.language_servers')
local server = require('tenon.server')
local version = require('tenon.server.version')

local health = vim.health

local M = {}

local WAIT_MS = 10000

---@return boolean usable
local function check_neovim()
  local neovim = 'Neovim ' .. tostring(vim.version())
  if vim.fn.has('nvim-0.11') == 0 then
    health.error(neovim .. ' is too old.', 'Install 0.11 or newer.')
    return false
  elseif vim.fn.has('nvim-0.12') == 0 then
    health.warn(neovim .. ' shows no suggestions.', 'Install 0.12 or newer.')
  else
    health.ok(neovim)
  end
  return true
end

---@param client vim.lsp.Client
local function check_settings(client)
  ---@diagnostic disable-next-line: param-type-mismatch
  local answer = client:request_sync('tenon/status', { uri = server.cwd_uri() }, WAIT_MS)
  if not answer or answer.err then
    return health.error(answer and answer.err.message or 'The server does not answer.')
  end
  local status = answer.result
  health.info(('Model: %s (%s)'):format(status.model or 'none chosen', status.provider))
  health.info('Suggestions as you type: ' .. (status.suggest and 'on' or 'off'))
  for _, mcp in ipairs(status.mcp) do
    if mcp.error and mcp.error ~= '' then
      health.warn(('MCP server %s: %s'):format(mcp.name, mcp.error))
    else
      health.info(('MCP server %s: %s'):format(mcp.name, mcp.state))
    end
  end
  health.info('To try the key and the model, run `tenon doctor` in a terminal.')
end

local function check_server()
  local command, problem = executable.find()
  if not command then
    return health.error(problem)
  end
  local line = table.concat(command, ' ')
  server.ensure()
  vim.wait(WAIT_MS, function()
    return server.client() ~= nil or not server.is_running_or_starting()
  end)
  local client = server.client()
  if not client then
    return health.error(('`%s` does not start.'):format(line), 'See ' .. vim.lsp.log.get_filename())
  end
  local release = vim.tbl_get(client, 'server_info', 'version') or 'unknown'
  if release == version.RELEASE then
    health.ok(('Server %s: `%s`'):format(release, line))
  else
    health.warn(
      ('The plugin is version %s, but `%s` is %s.'):format(version.RELEASE, line, release),
      'Upgrade the older one. `tenon install nvim` loads the plugin that came with the server.'
    )
  end
  if #vim.lsp.get_clients({ name = 'tenon' }) > 1 then
    health.warn(
      'A second Tenon server is running.',
      "Remove vim.lsp.enable('tenon'): the plugin starts its own."
    )
  end
  check_settings(client)
end

local function check_language_servers()
  local names = {}
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    for _, client in ipairs(language_servers.of(buf)) do
      names[client.name] = true
    end
  end
  if next(names) then
    health.ok('Language servers for the agent: ' .. table.concat(vim.fn.sort(vim.tbl_keys(names)), ', '))
  else
    health.info('No other language server is running. With one, the agent sees its errors and can rename.')
  end
end

function M.check()
  health.start('Tenon')
  if check_neovim() then
    check_server()
    check_language_servers()
  end
end

return M
