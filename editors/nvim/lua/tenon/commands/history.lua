-- The subcommands that go back: to an earlier task, to an earlier turn, or to the files as they were.
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local picker = require('tenon.ui.picker')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

local EXTENTS = { 'The conversation and the files', 'The conversation alone' }

---@param result { message: string, complete: boolean, prompt?: string }
local function report(result)
  events.notice(result.message, result.complete)
  task.return_to_input(result.prompt or '')
end

---@param how ''|'all'|'doubtful'|'skip'|'preview'
function M.undo(how)
  ---@type table<string, any>
  local argument = { taskId = task.main_id() }
  if how ~= '' then
    argument[how] = true
  end
  server.execute('tenon.undo', argument, report)
end

function M.redo()
  server.execute('tenon.redo', { taskId = task.main_id() }, report)
end

---@param argument string Empty, or a turn's number and perhaps `keep`.
function M.rewind(argument)
  local id = task.id
  local function rewind(turn, keep_files)
    server.execute('tenon.rewind', { taskId = id, turn = turn, keepFiles = keep_files }, report)
  end
  if not id or #task.prompts == 0 then
    return notify.warn('this task has no turn to rewind.')
  elseif task.parent() then
    return notify.warn('a subagent cannot be rewound. Use :Tenon back first.')
  elseif task.is_running() then
    return notify.warn('a turn is running. Use :Tenon cancel first.')
  elseif argument ~= '' then
    return rewind(tonumber(argument:match('^%d+')), vim.endswith(argument, 'keep'))
  end
  picker.select('Rewind to before', vim.list_slice(task.prompts), picker.one_line, function(_, turn)
    vim.cmd.redraw() -- Or the second list would start on the first one's last line.
    picker.select('Take back', EXTENTS, tostring, function(_, extent)
      rewind(turn, extent == 2)
    end)
  end)
end

---@param listed table An entry of `tenon/tasks`.
---@return integer rank Lower for a task that needs the user more.
local function rank(listed)
  if listed.status == 'waiting' then
    return 1
  elseif listed.status == 'running' then
    return 2
  end
  return listed.unseen and 3 or 4
end

---@param left table
---@param right table
---@return boolean
local function comes_first(left, right)
  if rank(left) ~= rank(right) then
    return rank(left) < rank(right)
  end
  return left.updated > right.updated
end

---@param listed table An entry of `tenon/tasks`.
---@return string
local function describe(listed)
  local status = listed.status
  if listed.elsewhere then
    status = status .. ' elsewhere'
  elseif status == 'waiting' then
    status = 'waiting for you'
  elseif listed.unseen then
    status = status .. ', not yet seen'
  end
  if #listed.conflicts > 0 then
    status = status .. ', in conflict'
  elseif listed.worktree then
    status = status .. (listed.unmerged and ', unmerged' or ', worktree')
  end
  if listed.id == task.id then
    status = status .. ', shown'
  end
  local time = os.date('%m-%d %H:%M', math.floor(listed.updated))
  return picker.one_line(('%s · %s · %s'):format(time, status, listed.title))
end

function M.choose_task()
  local tasks = server.await('tenon/tasks', { uri = server.cwd_uri() })
  if tasks and #tasks == 0 then
    notify.info('this folder has no tasks yet.')
  elseif tasks then
    table.sort(tasks, comes_first)
    picker.select('Open a task', tasks, describe, function(chosen)
      task.open(chosen.id)
    end)
  end
end

return M
