-- Keeps a key that was meant for one approval from answering the next, which may come a moment later.
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local task = require('tenon.task')

local M = {}

M.DELAY_MS = 1000

---@type table<string, boolean> The tasks that have had an approval settled in this turn.
local answered_tasks = {}
---@type table<string, number> By approval: when it came, or when a key last came too soon for it.
local guarded_since = {}
-- After an answer, another task's approval may be the current one.
local last_answer = { id = '', time = -math.huge }

---@return number
local function now_ms()
  return vim.uv.hrtime() / 1e6
end

---@param id string An approval's.
function M.note_answer(id)
  last_answer = { id = id, time = now_ms() }
end

---Tell whether an approval takes an answer yet, and warn if not. A key that is held down never gets through.
---@param id string
---@return boolean
function M.allows(id)
  local since = guarded_since[id] or -math.huge
  if last_answer.id ~= id then
    since = math.max(since, last_answer.time)
  end
  if now_ms() - since < M.DELAY_MS then
    guarded_since[id] = now_ms()
    notify.warn('this one has only just come.')
    return false
  end
  return true
end

---The user's keys may be busy with another review, and they do not expect a task that was begun elsewhere.
---@param task_id string That of a new approval.
---@return boolean
local function is_unexpected(task_id)
  return answered_tasks[task_id] or pending.find_kind('result') ~= nil or not task.is_mine(task_id)
end

events.on('*', function(event)
  if event.type == 'approval_asked' and is_unexpected(event.taskId) then
    guarded_since[event.approval.id] = now_ms()
  elseif event.type == 'approval_settled' then
    answered_tasks[event.taskId] = true
    guarded_since[event.id] = nil
  elseif event.type == 'review' and event.status == 'answered' then
    M.note_answer(event.id) -- The answer may have come from another window.
  elseif event.type == 'turn_ended' then
    answered_tasks[event.taskId] = nil
  end
end)

return M
