-- The public functions. :help tenon-api says what else is public.
local M = {}

---Optional, and wins over `vim.g.tenon`. Takes effect when the server next starts.
---@param options? tenon.Options
function M.setup(options)
  require('tenon.core.options').set(options or {})
  vim.schedule(require('tenon.core.options').autostart)
end

---For a status line: empty until there is something to tell. It holds no `%`.
---@return string
function M.status()
  return package.loaded['tenon.chat.status'] and require('tenon.chat.status').line() or ''
end

return M
