-- Waits without blocking, by yielding the coroutine in which vim.lsp runs a request's handler.
local M = {}

local POLL_MS = 20

---@async
---@param milliseconds integer
function M.sleep(milliseconds)
  local thread = coroutine.running()
  vim.defer_fn(function()
    assert(coroutine.resume(thread))
  end, milliseconds)
  coroutine.yield()
end

---@async
---@param milliseconds integer
---@param condition fun(): any
---@return boolean met
function M.wait(milliseconds, condition)
  local deadline = vim.uv.now() + milliseconds
  while not condition() do
    if vim.uv.now() >= deadline then
      return false
    end
    M.sleep(POLL_MS)
  end
  return true
end

return M
