-- Answers an approval as a whole. For an edit, the server lets the verdicts on single hunks stand.
local autocmds = require('tenon.core.autocmds')
local buffers = require('tenon.review.buffers')
local documents = require('tenon.server.documents')
local draft = require('tenon.review.draft')
local events = require('tenon.core.events')
local files = require('tenon.buffer.files')
local key_guard = require('tenon.review.key_guard')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

local ALWAYS = { task = 'always_task', folder = 'always_folder' }

---@type { id: string, task_id: string, is_settled?: boolean }? What waited when the command line opened.
local meant
---@type string? The approval that was last answered from here.
local answered_id

---Return the edit that an answer is meant for: the one in this buffer, or else the one that the panel asks about.
---@return tenon.Review?
function M.current_review()
  local hunk = buffers.hunks(vim.api.nvim_get_current_buf())[1]
  if hunk and not pending.is_result(hunk) then
    return hunk.file.review
  end
  return (pending.find(draft.here() or vim.tbl_get(task, 'approval', 'id')))
end

---Tell whether the approval that the command line was opened for has been settled elsewhere since.
---@return boolean
function M.was_overtaken()
  return meant ~= nil and meant.is_settled == true
end

---Tell the user that an answer came too late. Its reason becomes part of the task's draft.
---@param task_id? string
---@param reason? string
function M.report_too_late(task_id, reason)
  if not reason or reason == '' then
    return notify.unasked('that approval no longer waits.', true)
  end
  task.return_to_input(reason, task_id)
  notify.unasked("too late to reject. Your reason is in the task's input area.", true)
end

---@param keep_draft boolean
---@param is_deliberate? boolean The answer cannot be a spare key. An edit is guarded all the same.
---@return tenon.Approval? approval Nil if none takes an answer now; the user has been told why.
local function answerable(keep_draft, is_deliberate)
  local review = M.current_review()
  local approval = review or task.approval
  if not draft.leave(keep_draft) then
    return nil
  elseif not approval and task.count_others('waiting') > 0 then
    notify.warn('another task waits. Open it with :Tenon history.')
  elseif not approval then
    notify.warn('nothing is waiting for approval.')
  elseif is_deliberate and not review then
    return approval
  elseif not draft.blocks(approval.id) and key_guard.allows(approval.id) then
    return approval
  end
end

---@param approval tenon.Approval
---@param decision string
---@param reason? string
---@param task_id? string By default that of the review, or else the task that is shown.
local function answer(approval, decision, reason, task_id)
  task_id = task_id or approval.taskId or task.main_id()
  answered_id = approval.id
  key_guard.note_answer(approval.id)
  server.execute('tenon.answer', { id = approval.id, decision = decision, reason = reason }, function(result)
    if not result.accepted then
      M.report_too_late(task_id, reason)
    end
  end)
end

---@param how? ''|'save'|'task'|'folder'
function M.approve(how)
  if M.was_overtaken() then
    return M.report_too_late()
  end
  local approval = answerable(true)
  if not approval then
    return
  elseif ALWAYS[how] and approval.always == '' then
    return notify.warn('no rule can cover this. Use :Tenon approve.')
  elseif how == 'save' then
    for buf in vim.iter(approval.unsaved or {}):map(documents.buffer) do
      local saved, problem = pcall(files.save, buf)
      if not saved then
        return notify.warn('not approved, since saving failed: ' .. problem)
      end
    end
  end
  answer(approval, ALWAYS[how] or 'approve')
end

---@param reason? string
function M.reject(reason)
  reason = vim.trim(reason or '')
  if meant and meant.is_settled then
    return M.report_too_late(meant.task_id, reason)
  end
  local approval = answerable(false, reason ~= '')
  if approval then
    answer(approval, 'reject', reason)
  end
end

---Reject what the panel asks about, after asking why.
function M.reject_with_reason()
  local approval = task.approval
  if not approval then
    return M.reject()
  end
  local task_id = task.main_id()
  vim.ui.input({ prompt = 'Reject because: ' }, function(reason)
    if not reason then
      return
    elseif task.approval and task.approval.id == approval.id then
      M.reject(reason)
    else
      answer(approval, 'reject', vim.trim(reason), task_id)
    end
  end)
end

events.on('approval_settled', function(event)
  if meant and meant.id == event.id and answered_id ~= event.id then
    meant.is_settled = true
  end
end)

local on = autocmds.group('approvals')
on('CmdlineEnter', function()
  local approval = M.current_review() or task.approval
  meant = approval and { id = approval.id, task_id = approval.taskId or task.main_id() }
end, ':')
on('CmdlineLeave', function()
  local left = meant
  vim.schedule(function() -- The command runs first.
    if meant == left then
      meant = nil
    end
  end)
end, ':')

return M
