-- Says in a few words what the task is doing, and which others need the user.
local task = require('tenon.task')

local M = {}

M.model = '' -- For a task that has not used one yet.

local outcome = ''
---@type { text: string, done: boolean }[]
local todos = {}
---@type table<integer, true>
local background = {}

---@param event tenon.Event
function M.follow(event)
  local kind = event.type
  if kind == 'reset' then
    outcome, todos, background = '', {}, {}
  elseif kind == 'todos' then
    todos = event.items
  elseif kind == 'background' then
    background[event.id] = event.running or nil
  elseif kind == 'turn_ended' then
    outcome = event.outcome == 'elsewhere' and 'running elsewhere' or event.outcome
  elseif kind == 'server_stopped' then
    outcome, background = 'stopped', {}
  end
end

---@return string words Empty if there is nothing to tell.
function M.own()
  local state = task.approval and 'approve?'
    or task.question and 'answer?'
    or task.parent_waits() and 'its task waits'
    or task.is_running() and task.activity():gsub('^%u', string.lower)
    or outcome
  local parts = state ~= '' and { state } or {}
  if task.parent() then
    table.insert(parts, 1, 'subagent')
  end
  if task.mode == 'plan' then
    table.insert(parts, 'plan mode')
  end
  if next(background) then
    table.insert(parts, vim.tbl_count(background) .. ' in the background')
  end
  return table.concat(parts, ' · ')
end

---@return string sign Empty unless a task out of sight needs the user.
function M.others()
  local waiting, failed = task.others()
  local parts = {}
  if waiting > 0 then
    table.insert(parts, waiting == 1 and 'another task waits' or waiting .. ' other tasks wait')
  end
  if failed > 0 then
    table.insert(parts, failed == 1 and 'another task failed' or failed .. ' other tasks failed')
  end
  return #parts > 0 and table.concat(parts, ', ') .. ' in :Tenon history' or ''
end

---@return string line Made of our own words and numbers only.
function M.line()
  local own, others = M.own(), M.others()
  local line = own .. (own ~= '' and others ~= '' and ' · ' or '') .. others
  return line ~= '' and 'Tenon: ' .. line or ''
end

---@return string gauge The model, the share of its window in use, and the cost.
function M.gauge()
  local state = task.state()
  return state and state.gauge ~= '' and state.gauge or M.model
end

---@return string progress The first open step of the todo list, in the model's words.
function M.step()
  local open = vim.tbl_filter(function(todo)
    return not todo.done
  end, todos)
  return open[1] and ('%d/%d done · %s'):format(#todos - #open, #todos, open[1].text) or ''
end

return M
