-- Says in a few words what the task is doing, and which others need the user.
local task = require('tenon.task')

local M = {}

local OTHER_TASKS = {
  { status = 'waiting', singular = 'waits', plural = 'wait' },
  { status = 'failed', singular = 'failed', plural = 'failed' },
  { status = 'done', singular = 'is done', plural = 'are done' },
}

M.model = '' -- The model that the next message goes to.

---@type string? How the last turn ended.
local outcome
---@type { text: string, done: boolean }[]
local todos = {}

---@param event tenon.Event
function M.update(event)
  local kind = event.type
  if kind == 'reset' then
    outcome = nil
    todos = {}
  elseif kind == 'todos' then
    todos = event.items
  elseif kind == 'turn_ended' then
    outcome = event.outcome == 'elsewhere' and 'running elsewhere' or event.outcome
  elseif kind == 'server_stopped' then
    outcome = 'stopped'
  end
end

---@return string?
local function state_words()
  local activity = task.activity()
  if task.approval then
    return 'approve?'
  elseif task.question then
    return 'answer?'
  elseif task.parent_waits() then
    return 'its task waits'
  elseif activity then
    return (activity:gsub('^%u', string.lower))
  elseif outcome == 'misconfigured' and task.is_fixed then
    return nil
  end
  return outcome
end

---@return string?
local function worktree_words()
  local state = task.state()
  if task.wants_worktree then
    return 'new worktree'
  elseif not state or state.worktree == '' then
    return nil
  elseif #state.conflicts > 0 then
    return 'in conflict'
  end
  return (state.unmerged and not state.running) and 'unmerged' or 'worktree'
end

---@return string words Empty if there is nothing to tell.
function M.own()
  local parts = { state_words() }
  if task.parent() then
    table.insert(parts, 1, 'subagent')
  end
  parts[#parts + 1] = worktree_words()
  if task.mode == 'plan' then
    table.insert(parts, 'plan mode')
  end
  local state = task.state()
  if state and #state.background > 0 then
    table.insert(parts, #state.background .. ' in the background')
  end
  return table.concat(parts, ' · ')
end

---@return string words Empty unless a task out of sight needs the user, or has ended unseen.
function M.others()
  local parts = {}
  for _, words in ipairs(OTHER_TASKS) do
    local count = task.count_others(words.status)
    if count == 1 then
      table.insert(parts, 'another task ' .. words.singular)
    elseif count > 1 then
      table.insert(parts, ('%d other tasks %s'):format(count, words.plural))
    end
  end
  return #parts > 0 and table.concat(parts, ', ') .. ' in :Tenon history' or ''
end

---@return boolean is_urgent Whether a task out of sight waits or has failed.
function M.is_other_urgent()
  return task.count_others('waiting') + task.count_others('failed') > 0
end

---@return string line Made of our own words and numbers only.
function M.line()
  local own = M.own()
  local others = M.others()
  local line = (own ~= '' and others ~= '') and own .. ' · ' .. others or own .. others
  return line ~= '' and 'Tenon: ' .. line or ''
end

---@return string gauge The model, the share of its window in use, and the cost.
function M.gauge()
  local state = task.state()
  local usage = state and state.usage or ''
  local model = (state and task.parent()) and state.model or M.model
  return (model ~= '' and usage ~= '') and model .. ' · ' .. usage or model .. usage
end

---@return string? progress The first open step of the todo list, in the model's words.
function M.open_step()
  local open = vim.tbl_filter(function(todo)
    return not todo.done
  end, todos)
  return open[1] and ('%d/%d done · %s'):format(#todos - #open, #todos, open[1].text)
end

return M
