-- Says in a few words what the task is doing, and what it has cost.
local task = require('tenon.task')

local M = {}

local outcome = ''
---@type { text: string, done: boolean }[]
local todos = {}
---@type tenon.Event?
local usage
---@type table<integer, true>
local background = {}

---@param count number
---@return string
local function short(count)
  if count >= 1e6 then
    return ('%.1fM'):format(count / 1e6)
  end
  return count >= 1000 and ('%.1fk'):format(count / 1000) or tostring(count)
end

---@param event tenon.Event
function M.follow(event)
  local kind = event.type
  if kind == 'reset' then
    outcome, todos, usage, background = '', {}, nil, {}
  elseif kind == 'usage' then
    usage = event
  elseif kind == 'todos' then
    todos = event.items
  elseif kind == 'background' then
    background[event.id] = event.running or nil
  elseif kind == 'turn_ended' then
    outcome = event.outcome
  elseif kind == 'server_stopped' then
    outcome, background = 'stopped', {}
  end
end

---@return string line Made of our own words and numbers only.
function M.line()
  local state = task.approval and 'approve?'
    or task.question and 'answer?'
    or task.is_running() and task.activity():gsub('^%u', string.lower)
    or outcome
  local parts = state ~= '' and { state } or {}
  if task.mode == 'plan' then
    table.insert(parts, 'plan mode')
  end
  if next(background) then
    table.insert(parts, vim.tbl_count(background) .. ' in the background')
  end
  if #task.waiting() > (vim.list_contains(task.waiting(), task.id) and 1 or 0) then
    table.insert(parts, 'another task waits in :Tenon history')
  end
  return #parts > 0 and 'Tenon: ' .. table.concat(parts, ' · ') or ''
end

---@return string
function M.spent()
  if not usage then
    return ''
  end
  local tally = usage.task
  local cost = type(tally.cost) == 'number'
      and (' · %s$%.2f'):format(tally.atLeast and '≥ ' or '', tally.cost)
    or ''
  return ('%s tokens%s'):format(short(tally.input + tally.output), cost)
end

---@return string progress The first open step of the todo list, in the model's words.
function M.step()
  local open = vim.tbl_filter(function(todo)
    return not todo.done
  end, todos)
  return open[1] and ('%d/%d done · %s'):format(#todos - #open, #todos, open[1].text) or ''
end

return M
