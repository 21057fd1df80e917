-- The user's options, from `vim.g.tenon` and `setup()`.
local notify = require('tenon.core.notify')

local M = {}

---@class tenon.Options
---@field cmd? string[] The command that starts the server.
---@field settings? table<string, any> The keys of config.toml.
---@field panel? 'auto'|'right'|'left'|'below'
---@field autostart? boolean False joins the server at first use, not when Neovim starts.

local PLACES = { 'auto', 'right', 'left', 'below' }

---@param options any
---@return string? problem
local function problem_with(options)
  if type(options) ~= 'table' then
    return 'the options must be a table.'
  end
  for key, value in pairs(options) do
    if key == 'cmd' and not (vim.islist(value) and type(value[1]) == 'string') then
      return "`cmd` must be a list, such as { 'tenon', 'serve' }."
    elseif key == 'settings' and type(value) ~= 'table' then
      return '`settings` must be a table.'
    elseif key == 'panel' and not vim.list_contains(PLACES, value) then
      return '`panel` must be one of ' .. table.concat(PLACES, ', ') .. '.'
    elseif not vim.list_contains({ 'cmd', 'settings', 'panel', 'autostart' }, key) then
      return ('there is no option `%s`. See :help tenon-options.'):format(key)
    end
  end
end

---@type tenon.Options
local given = {}

---Read the options afresh, since `vim.g.tenon` may be set after this file has loaded.
---@return tenon.Options
function M.get()
  local global = vim.g.tenon or {}
  local problem = problem_with(global)
  if problem then
    vim.notify_once('Tenon: vim.g.tenon is ignored: ' .. problem, vim.log.levels.WARN)
    return given
  end
  return vim.tbl_extend('force', global, given)
end

---@param options tenon.Options
function M.set(options)
  local problem = problem_with(options)
  if problem then
    return notify.warn('setup() is ignored: ' .. problem)
  end
  given = options
end

---@return boolean
function M.wants_autostart()
  local wanted = M.get().autostart
  return wanted ~= false and wanted ~= 0 -- Vimscript's false is 0.
end

return M
