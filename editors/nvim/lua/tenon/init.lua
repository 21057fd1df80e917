-- The public functions. :help tenon-api says what else is public.
local options = require('tenon.core.options')

local M = {}

---Set options, which win over `vim.g.tenon`. They take effect when the server next starts.
---@param given? tenon.Options
function M.setup(given)
  options.set(given or {})
  vim.schedule(function()
    if options.wants_autostart() then
      require('tenon.server').autostart()
    end
  end)
end

---Return text for a status line, which is empty until there is something to tell. It holds no `%`.
---@return string
function M.status()
  return package.loaded['tenon.chat.status'] and require('tenon.chat.status').line() or ''
end

return M
