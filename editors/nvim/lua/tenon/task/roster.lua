-- The project's tasks that run, wait, or have ended unseen, as the server last listed them.
local events = require('tenon.core.events')

local M = {}

---@alias tenon.RosterStatus 'waiting'|'running'|'failed'|'done'
---@alias tenon.RosterEntry { taskId: string, title: string, status: tenon.RosterStatus, watched: boolean }

---@type tenon.RosterEntry[]
M.entries = {}
---@type string? The task that a panel with nothing in it should open.
M.reopen = nil

---@param entry tenon.RosterEntry
---@return boolean
function M.is_live(entry)
  return entry.status == 'running' or entry.status == 'waiting'
end

---@param id? string
---@return tenon.RosterEntry?
function M.find(id)
  return vim.iter(M.entries):find(function(entry)
    return entry.taskId == id
  end)
end

---@param status tenon.RosterStatus
---@param except? string The id of a task to leave out.
---@return integer
function M.count(status, except)
  return #vim.tbl_filter(function(entry)
    return entry.status == status and entry.taskId ~= except
  end, M.entries)
end

---Without a server, only what has ended is still known to be true.
local function keep_ended()
  M.entries = vim.tbl_filter(function(entry)
    return not M.is_live(entry)
  end, M.entries)
  M.reopen = nil
end

events.on('roster', function(event)
  M.entries = event.tasks
  M.reopen = event.reopen
end)
events.on('server_stopped', keep_ended)
events.on('reconnected', keep_ended)

return M
