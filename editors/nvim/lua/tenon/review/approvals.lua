-- Answers an approval as a whole. For an edit, the server lets the verdicts on single hunks stand.
local buffers = require('tenon.review.buffers')
local documents = require('tenon.server.documents')
local draft = require('tenon.review.draft')
local files = require('tenon.buffer.files')
local key_guard = require('tenon.review.key_guard')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

local ALWAYS = { task = 'always_task', folder = 'always_folder' }

---Return the edit that an answer is meant for: the one in this buffer, or else the one that the panel asks about.
---@return tenon.Review?
function M.current_review()
  local hunk = buffers.hunks(vim.api.nvim_get_current_buf())[1]
  if hunk then
    return hunk.file.review
  end
  return (pending.find(draft.here() or vim.tbl_get(task, 'approval', 'id')))
end

---@param keep_draft boolean
---@param is_deliberate? boolean The answer cannot be a spare key. An edit is guarded all the same.
---@return tenon.Approval? approval Nil if none takes an answer now; the user has been told why.
local function answerable(keep_draft, is_deliberate)
  local review = M.current_review()
  local approval = review or task.approval
  if not draft.leave(keep_draft) then
    return nil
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
local function answer(approval, decision, reason)
  key_guard.note_answer(approval.id)
  server.execute('tenon.answer', { id = approval.id, decision = decision, reason = reason })
end

---@param how? ''|'save'|'task'|'folder'
function M.approve(how)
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
  vim.ui.input({ prompt = 'Reject because: ' }, function(reason)
    if reason and task.approval == approval then
      M.reject(reason)
    end
  end)
end

return M
