-- The list of the project's tasks: open, search, rename or delete one.
local notify = require('tenon.core.notify')
local picker = require('tenon.ui.picker')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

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
  local match = (listed.match or '') ~= '' and ' · ' .. listed.match or ''
  return picker.one_line(('%s · %s · %s%s'):format(time, status, listed.title, match))
end

---@param prompt string
---@param query string Empty for all tasks.
---@param on_choice fun(listed: table)
local function choose(prompt, query, on_choice)
  local tasks = server.await('tenon/tasks', { uri = server.cwd_uri(), query = query })
  if tasks and #tasks == 0 then
    notify.info(query == '' and 'this folder has no tasks yet.' or 'no task has those words.')
  elseif tasks then
    table.sort(tasks, comes_first)
    picker.select(prompt, tasks, describe, function(chosen)
      vim.cmd.redraw() -- Or the next question would start on the list's last line.
      on_choice(chosen)
    end)
  end
end

---@param listed table
local function open(listed)
  task.open(listed.id)
end

---@param query string Empty to ask for the words.
function M.search(query)
  if query ~= '' then
    return choose('Open a task', query, open)
  end
  vim.ui.input({ prompt = 'Search the tasks for: ' }, function(typed)
    if typed and vim.trim(typed) ~= '' then
      vim.cmd.redraw()
      M.search(vim.trim(typed))
    end
  end)
end

---@param listed table
local function rename(listed)
  vim.ui.input({ prompt = 'Title: ', default = listed.title }, function(title)
    if title then
      server.execute('tenon.rename', { taskId = listed.id, title = title }, function()
        notify.unasked('renamed the task.', false)
      end)
    end
  end)
end

---@param id string
---@param question string
---@param discard boolean Whether the question is about its unmerged work.
local function delete_after_asking(id, question, discard)
  picker.select(question, { 'Keep it', 'Delete it' }, tostring, function(_, index)
    local result = index == 2 and server.await_command('tenon.delete', { taskId = id, discard = discard })
    vim.cmd.redraw()
    if result and result.unmerged and not result.deleted then
      delete_after_asking(id, result.message, true)
    elseif result then
      notify.unasked(result.message, not result.deleted)
    end
  end)
end

---@param listed { id: string, title: string }
local function delete(listed)
  local question = ('Delete for good, with its log and checkpoints: "%s"?'):format(listed.title)
  delete_after_asking(listed.id, picker.one_line(question), false)
end

function M.delete_shown()
  local state = task.main_state()
  if not state then
    return notify.warn('the panel shows no task. Use :Tenon history delete.')
  end
  delete({ id = state.taskId, title = state.title })
end

---@param how ''|'search'|'rename'|'delete'
function M.run(how)
  if how == 'search' then
    M.search('')
  elseif how == 'rename' then
    choose('Rename a task', '', rename)
  elseif how == 'delete' then
    choose('Delete a task', '', delete)
  else
    choose('Open a task (:Tenon history also takes search, rename or delete)', '', open)
  end
end

return M
