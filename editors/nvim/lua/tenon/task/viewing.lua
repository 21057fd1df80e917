-- Tells the server which task the user can see, so that it knows which ones have ended unseen.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')

local M = {}

---@type string? Nil while the panel is hidden or empty.
M.id = nil

---@param id? string
---@param left_running boolean Whether the task that was in view until now was last known to run.
function M.set(id, left_running)
  if id ~= M.id then
    M.id = id
    documents.notify('tenon/viewing', { taskId = id or vim.NIL, leftRunning = left_running })
  end
end

events.on('server_started', function()
  documents.notify('tenon/viewing', { taskId = M.id or vim.NIL })
end)

return M
