-- The subcommands that give a task a worktree, and that merge or discard its work.
local chat = require('tenon.chat')
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local picker = require('tenon.ui.picker')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

---@param result { message: string, complete: boolean }
local function report(result)
  events.notice(result.message, result.complete)
end

---@param how ''|'on'|'off'
function M.switch(how)
  task.set_wants_worktree(how == 'on' or (how == '' and not task.wants_worktree))
  chat.show()
end

---@param how ''|'resolve'|'protected'
function M.merge(how)
  local argument = { taskId = task.main_id(), resolve = how == 'resolve', protected = how == 'protected' }
  server.execute('tenon.merge', argument, report)
end

function M.discard()
  local state = task.main_state()
  if not state or state.worktree == '' then
    return notify.warn('the panel shows no task with a worktree. Open one with :Tenon history.')
  end
  local question = picker.one_line(('Discard the unmerged work of "%s"?'):format(state.title))
  picker.select(question, { 'Keep it', 'Discard it' }, tostring, function(_, index)
    if index == 2 then
      server.execute('tenon.discard', { taskId = state.taskId }, report)
    end
  end)
end

return M
