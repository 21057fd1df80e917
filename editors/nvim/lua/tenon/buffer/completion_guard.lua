-- Keeps changes away from a buffer in which the user is completing a word.
--
-- Neovim remembers the number of the line on which a completion began. If lines are added above, the next
-- choice from the menu deletes as many.
local async = require('tenon.core.async')

local api = vim.api

local M = {}

M.TIMEOUT_MS = 5000
local CLOSING_MS = 1000

---Wait for the user to finish. A menu that stays open is closed, with the text as it stands.
---@async
---@param buf? integer
---@return boolean ended
function M.await_end(buf)
  local function has_ended()
    return api.nvim_get_current_buf() ~= buf or not api.nvim_get_mode().mode:find('^[iR]v?c$')
  end
  if async.wait(M.TIMEOUT_MS, has_ended) then
    return true
  end
  api.nvim_feedkeys(vim.keycode('<C-x><C-z>'), 'ni', false)
  return async.wait(CLOSING_MS, has_ended)
end

return M
