-- Finds the server's program.
local options = require('tenon.core.options')

local M = {}

-- From the plugin's folder: in an installed wheel, then in a checkout; each on Unix and on Windows.
local BESIDE = {
  '../../../../../bin/tenon',
  '../../../../Scripts/tenon.exe',
  '../../.venv/bin/tenon',
  '../../.venv/Scripts/tenon.exe',
}
-- Where uv, pipx and Homebrew put programs. An editor started from the desktop may not have these on PATH.
local INSTALLED = { '~/.local/bin/tenon', '/opt/homebrew/bin/tenon', '/usr/local/bin/tenon' }

---@return string[]? command, string problem
function M.find()
  local chosen = options.get().cmd
  if chosen and vim.fn.executable(chosen[1]) == 1 then
    return chosen, ''
  elseif chosen then
    return nil, ('cannot run %s. Correct `cmd`: see :help tenon-options.'):format(chosen[1])
  end
  local plugin = vim.fn.fnamemodify(vim.fn.resolve(debug.getinfo(1, 'S').source:sub(2)), ':p:h:h:h:h')
  for _, relative in ipairs(BESIDE) do
    local path = vim.fs.normalize(vim.fs.joinpath(plugin, relative))
    if vim.fn.executable(path) == 1 then
      return { path, 'serve' }, ''
    end
  end
  if vim.fn.executable('tenon') == 1 then
    return { vim.fn.exepath('tenon'), 'serve' }, ''
  end
  for _, place in ipairs(INSTALLED) do
    local path = vim.fs.normalize(place)
    if vim.fn.executable(path) == 1 then
      return { path, 'serve' }, ''
    end
  end
  return nil, '`tenon` is not on PATH. Install it, or see :help tenon-options.'
end

return M
