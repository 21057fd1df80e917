-- What the subcommands of :Tenon do.
local events = require('tenon.core.events')
local key_guard = require('tenon.review.key_guard')
local review = require('tenon.review')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

local ALWAYS = { task = 'always_task', folder = 'always_folder' }

---@param message string
function M.refuse(message)
  vim.notify('Tenon: ' .. message, vim.log.levels.WARN)
end

---For a list, whose rows must not wrap.
---@param text string
---@return string
function M.one_line(text)
  local line, room = vim.fn.strtrans((text:gsub('[%s%z]+', ' '))), math.max(vim.o.columns - 8, 20)
  return vim.fn.strdisplaywidth(line) > room and vim.fn.matchstr(line, ('^.*\\%%<%dv'):format(room)) .. '…'
    or line
end

---@return boolean
function M.is_asked()
  return task.approval ~= nil or review.is_waiting()
end

---An edit is answered through its review, so that the verdicts on single hunks stand.
---@param how ''|'save'|'task'|'folder'
function M.approve(how)
  local edit, always = review.current(), ALWAYS[how]
  local approval = edit and edit.approval or task.approval
  if always and approval and approval.always == '' then
    return M.refuse('no rule can cover this. Use :Tenon approve.')
  elseif edit then
    return review.accept_all(always)
  elseif not approval then
    return M.refuse('nothing is waiting for approval.')
  elseif not key_guard.allows(approval) then
    return
  elseif how == 'save' then
    local saved, problem = pcall(task.save_for, approval)
    if not saved then
      return M.refuse('not approved, since saving failed: ' .. problem)
    end
  end
  task.answer(approval, always or 'approve')
end

---@param reason string
function M.reject(reason)
  if review.current() then
    review.reject_all(reason)
  elseif task.approval then
    if reason ~= '' or key_guard.allows(task.approval) then
      task.answer(task.approval, 'reject', reason)
    end
  else
    M.refuse('nothing is waiting for approval.')
  end
end

function M.reject_with_reason()
  local approval = task.approval
  if not approval then
    return M.reject('')
  end
  vim.ui.input({ prompt = 'Reject because: ' }, function(reason)
    if reason and task.approval == approval then
      M.reject(reason)
    end
  end)
end

function M.review()
  vim.cmd.stopinsert()
  review.open()
end

function M.edit()
  vim.cmd.stopinsert()
  review.edit()
end

function M.back()
  local parent = task.parent()
  if not parent then
    return M.refuse('the panel shows no subagent.')
  end
  task.open(parent)
end

function M.cancel()
  if not task.is_running() then
    return M.refuse('nothing is running.')
  end
  task.send('/cancel')
end

---@param result { message: string, complete: boolean }
function M.report(result)
  events.emit({ type = 'notice', level = result.complete and 'info' or 'warning', text = result.message })
end

---@param how ''|'all'|'doubtful'|'skip'|'preview'
function M.undo(how)
  ---@type table<string, string|boolean|nil>
  local argument = { taskId = task.main_id() }
  if how ~= '' then
    argument[how] = true
  end
  server.execute('tenon.undo', argument, M.report)
end

function M.redo()
  server.execute('tenon.redo', { taskId = task.main_id() }, M.report)
end

function M.diff()
  require('tenon.commands.changes').show(task.main_id())
end

---@param how ''|'on'|'off'
function M.plan(how)
  local on = how == 'on' or how == '' and task.mode == 'act'
  task.set_mode(on and 'plan' or 'act')
  vim.notify(('Tenon: plan mode is %s.'):format(on and 'on' or 'off'))
end

---@param how ''|'on'|'off'
function M.suggest(how)
  local suggest = require('tenon.suggest')
  if how == '' then
    suggest.toggle()
  else
    suggest.enable(how == 'on')
  end
end

---@param how ''|'dismiss'
function M.next_edit(how)
  local next_edit = require('tenon.next_edit')
  if how == 'dismiss' then
    next_edit.dismiss()
  else
    next_edit.accept_or_trigger()
  end
end

function M.history()
  local tasks = server.await('tenon/tasks', server.folder_params())
  if not tasks then
    return
  elseif #tasks == 0 then
    return vim.notify('Tenon: this folder has no tasks yet.')
  end
  vim.ui.select(tasks, {
    prompt = 'Open a task',
    format_item = function(one)
      local status = one.status
        .. (one.elsewhere and ' elsewhere' or '')
        .. (one.id == task.id and ', shown' or '')
      return M.one_line(
        ('%s · %s · %s'):format(os.date('%m-%d %H:%M', math.floor(one.updated)), status, one.title)
      )
    end,
  }, function(chosen)
    if chosen then
      task.open(chosen.id)
    end
  end)
end

return M
