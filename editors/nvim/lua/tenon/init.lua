local M = {}

---@class tenon.Options
---@field cmd? string[] The command that starts the server.
---@field settings? table<string, any> The keys of config.toml.

---@type tenon.Options
M.options = {}

---Optional. Takes effect when the server next starts.
---@param options? tenon.Options
function M.setup(options)
  options = options or {}
  vim.validate('cmd', options.cmd, vim.islist, true, "a list, such as { 'tenon', 'serve' }")
  vim.validate('settings', options.settings, 'table', true)
  M.options = options
end

return M
