-- Sends the user's commands one at a time, since each may begin the task or change it for the next.
local events = require('tenon.core.events')
local server = require('tenon.server')

local M = {}

---@class tenon.Job
---@field prepare fun(): string?, table? Gives the command and its argument, or nothing if there is none to send.
---@field on_result? fun(result: any)
---@field on_error? fun()
---@field is_message? boolean
---@field started? boolean

---@type tenon.Job[]
local jobs = {}

local function start_next()
  local job = jobs[1]
  if not job or job.started then
    return
  end
  job.started = true
  ---@param callback? fun(result: any)
  local function finishing(callback)
    return function(result)
      table.remove(jobs, 1)
      if callback then
        callback(result)
      end
      events.emit({ type = 'state_changed' })
      start_next()
    end
  end
  local command, argument = job.prepare()
  local on_error = finishing(job.on_error)
  if not (command and argument and server.execute(command, argument, finishing(job.on_result), on_error)) then
    on_error()
  end
end

---@param job tenon.Job
function M.add(job)
  table.insert(jobs, job)
  start_next()
end

---@return boolean
function M.is_sending_message()
  return vim.iter(jobs):any(function(job)
    return job.is_message
  end)
end

events.on('server_stopped', function()
  while #jobs > 0 do
    local job = table.remove(jobs) -- The newest comes first, since each puts its message ahead of the others.
    if job.on_error then
      job.on_error()
    end
  end
end)

return M
