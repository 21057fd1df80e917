-- The plugin's version, which is that of the server that it came with.
local M = {}

M.RELEASE = '0.2.0'

---Return a warning if the server is older than the plugin. A newer server warns by itself.
---@param client vim.lsp.Client
---@return string?
function M.warning(client)
  local release = vim.tbl_get(client, 'server_info', 'version')
  local parsed = release and vim.version.parse(release)
  if parsed and vim.version.lt(parsed, M.RELEASE) then
    local text = 'Upgrade Tenon, and restart Neovim. The plugin is version %s, but the server is %s.'
    return text:format(M.RELEASE, release)
  end
end

return M
