-- Shows the user a short message, outside the panel.
local M = {}

---@param message string
function M.info(message)
  vim.notify('Tenon: ' .. message)
end

---@param message string
function M.warn(message)
  vim.notify('Tenon: ' .. message, vim.log.levels.WARN)
end

return M
