-- Creates autocommands. As always in Neovim, one is deleted when its callback returns true.
local api = vim.api

local M = {}

---Empty the group of that name, and return a function that adds an autocommand to it.
---@param name string
---@return fun(events: string|string[], callback: function, pattern?: string|string[])
function M.group(name)
  local group = api.nvim_create_augroup('tenon.' .. name, {})
  return function(events, callback, pattern)
    api.nvim_create_autocmd(events, { group = group, callback = callback, pattern = pattern })
  end
end

return M
