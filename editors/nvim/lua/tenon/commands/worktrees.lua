-- The subcommands that give a task a worktree, and that merge or discard its work.
local chat = require('tenon.chat')
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local picker = require('tenon.ui.picker')
local results = require('tenon.review.results')
local server = require('tenon.server')
local task = require('tenon.task')
local worktree_buffers = require('tenon.task.worktree_buffers')

local M = {}

---@param command 'tenon.merge'|'tenon.discard'
---@param argument table
---@param folder string The task's worktree, or empty if it is not known.
local function execute(command, argument, folder)
  local review = pending.find_kind('result', argument.taskId)
  if review then
    results.close(review) -- On a small screen it keeps the panel too low for the report.
  end
  local close_taken = worktree_buffers.note_unsaved(folder)
  server.execute(command, argument, function(report)
    close_taken(report.files)
    events.notice(report.message, report.complete)
    if command == 'tenon.merge' and report.complete and #report.files > 0 then
      events.notice('Next: :Tenon commit or :Tenon undo', true)
    end
  end)
end

---@param how ''|'on'|'off'
function M.switch(how)
  task.set_wants_worktree(how == 'on' or (how == '' and not task.wants_worktree))
  chat.show()
end

---@param how string It may hold the words `resolve` and `protected`.
function M.merge(how)
  local argument = {
    taskId = task.main_id(),
    resolve = how:find('resolve') ~= nil,
    protected = how:find('protected') ~= nil,
  }
  execute('tenon.merge', argument, task.worktree() or '')
end

function M.discard()
  local state = task.main_state()
  if not state or state.worktree == '' then
    return notify.warn('the panel shows no task with a worktree. Open one with :Tenon history.')
  end
  local question = picker.one_line(('Discard the unmerged work of "%s"?'):format(state.title))
  picker.select(question, { 'Keep it', 'Discard it' }, tostring, function(_, index)
    if index == 2 then
      execute('tenon.discard', { taskId = state.taskId }, state.worktree)
    end
  end)
end

return M
