-- What the review's keys do: the user decides on a proposed edit or a task's result, hunk by hunk.
-- In a draft, each key first goes back to the file.
local approvals = require('tenon.review.approvals')
local buffers = require('tenon.review.buffers')
local draft = require('tenon.review.draft')
local key_guard = require('tenon.review.key_guard')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local preview = require('tenon.review.preview')
local results = require('tenon.review.results')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

---@return boolean is_waiting Whether a proposed edit waits.
function M.is_waiting()
  return pending.find_kind('proposal') ~= nil
end

local function warn_no_hunk()
  notify.warn(#pending.reviews > 0 and 'no hunk waits in this buffer.' or 'no edit is waiting for review.')
end

---@param hunk tenon.Hunk
---@return integer first, integer last The lines on which the cursor counts as on it.
local function extent(hunk)
  local first = math.min(hunk.line, vim.fn.line('$'))
  return first, math.max(hunk.line + hunk.lineCount - 1, first)
end

---Return the nearest undecided hunk, or a decided one under the cursor, so that a verdict can be changed.
---@return tenon.Hunk?
local function nearest_hunk()
  local nearest
  local least_distance = math.huge
  for _, hunk in ipairs(buffers.await_hunks()) do
    local first, last = extent(hunk)
    local distance = math.max(first - vim.fn.line('.'), vim.fn.line('.') - last, 0)
    if hunk.verdict then
      distance = distance == 0 and 0.5 or math.huge -- An undecided hunk on the same line comes first.
    end
    if distance < least_distance then
      nearest = hunk
      least_distance = distance
    end
  end
  return nearest
end

---@return tenon.Review? review The result whose hunks are in this buffer.
local function result_here()
  local hunk = buffers.hunks(vim.api.nvim_get_current_buf())[1]
  return hunk and pending.is_result(hunk) and hunk.file.review or nil
end

---@return tenon.Hunk[] hunks Those of proposals, unless none waits or the user is in a result.
local function all_undecided()
  local hunks = {}
  local kind = (M.is_waiting() and not result_here()) and 'proposal' or 'result'
  for _, review in ipairs(pending.reviews) do
    vim.list_extend(hunks, review.kind == kind and pending.undecided(review.hunks) or {})
  end
  return hunks
end

local function visit_first()
  local review = approvals.current_review()
  local hunk = pending.undecided(review and review.hunks or {})[1] or all_undecided()[1]
  if not hunk then
    return warn_no_hunk()
  end
  buffers.visit(hunk)
end

---Return the nearest hunk if it is on the screen. Otherwise show it, so that none is decided unseen.
---@return tenon.Hunk?
local function visible_hunk()
  local hunk = nearest_hunk()
  if not hunk then
    return visit_first()
  end
  local first, last = extent(hunk)
  if last < vim.fn.line('w0') or first > vim.fn.line('w$') or vim.fn.foldclosed(first) ~= -1 then
    return buffers.visit(hunk)
  end
  return hunk
end

---Send a verdict, and go on to the next hunk. After the last one, the server answers the approval.
---@param review tenon.Review
---@param ruling { verdict: string, hunk?: integer, path?: string, reason?: string }
local function decide(review, ruling)
  if not pending.find(review.id) then
    return approvals.report_too_late(review.taskId, ruling.reason)
  elseif draft.blocks(review.id) then
    return
  elseif not ruling.reason and not key_guard.allows(review.id) then -- A typed reason is no spare key.
    return
  end
  local result, problem =
    server.await_command('tenon.decide', vim.tbl_extend('error', ruling, { id = review.id }))
  if problem then
    return notify.unasked(problem, true)
  end
  if result and not result.accepted then
    return approvals.report_too_late(review.taskId, ruling.reason)
  end
  local next_hunk = result and pending.find_hunk(review.id, result.next)
  if next_hunk then
    buffers.visit(next_hunk)
  else
    key_guard.note_answer(review.id)
  end
  if result and not next_hunk and review.kind == 'result' then
    results.finish(review.id)
  end
end

---@param verdict 'accepted'|'rejected'
---@param reason? string
local function decide_file(verdict, reason)
  if not draft.leave(verdict == 'accepted') then
    return
  end
  local hunk = pending.undecided(buffers.await_hunks())[1]
  if not hunk then
    return warn_no_hunk()
  end
  decide(hunk.file.review, { path = hunk.file.path, verdict = verdict, reason = reason })
end

---@param verdict 'accepted'|'rejected'
local function decide_hunk(verdict)
  if draft.here() then
    return decide_file(verdict) -- A draft is a whole file.
  end
  local hunk = visible_hunk()
  if hunk then
    decide(hunk.file.review, { hunk = hunk.id, verdict = verdict })
  end
end

function M.accept_hunk()
  decide_hunk('accepted')
end

function M.reject_hunk()
  decide_hunk('rejected')
end

function M.accept_file()
  decide_file('accepted')
end

---@param reason? string
function M.reject_file(reason)
  decide_file('rejected', reason)
end

---The review's keys answer an edit, also one without hunks such as a move, but never a command.
---@param answer fun(reason?: string)
---@param reason? string
local function answer_edit(answer, reason)
  if draft.here() or approvals.current_review() or vim.tbl_get(task, 'approval', 'effect') == 'edit' then
    answer(reason)
  else
    warn_no_hunk()
  end
end

function M.accept_all()
  local result = result_here()
  if result then
    return decide(result, { verdict = 'accepted' })
  end
  answer_edit(approvals.approve)
end

---@param reason? string
function M.reject_all(reason)
  local result = result_here()
  if result then
    return decide(result, { verdict = 'rejected', reason = reason })
  end
  answer_edit(approvals.reject, reason)
end

---On a result's hunk, the text is a comment and reverts nothing.
---This asks even if there is nothing to reject, or the reason's letters would run as commands.
function M.reject_with_reason()
  local hunk = draft.leave(false) and visible_hunk()
  if hunk and pending.is_result(hunk) then
    return results.comment(hunk)
  end
  local is_meant = hunk and key_guard.allows(hunk.file.review.id)
  vim.ui.input(
    { prompt = is_meant and 'Reject because: ' or 'Nothing to reject yet (Esc): ' },
    function(reason)
      if hunk and is_meant and reason then
        decide(hunk.file.review, { hunk = hunk.id, verdict = 'rejected', reason = reason })
      end
    end
  )
end

function M.view_hunk()
  local hunk = draft.leave(true) and visible_hunk()
  if hunk then
    preview.open(hunk)
  end
end

---Go through this buffer, then on to the other files, and round again.
---@param direction 1|-1
local function step(direction)
  if not draft.leave(true) then
    return
  end
  local here = buffers.await_hunks()
  local hunks = all_undecided()
  if #hunks == 0 then
    return warn_no_hunk()
  elseif direction == -1 then
    hunks = vim.iter(hunks):rev():totable()
  end
  local last_here = 0
  for index, hunk in ipairs(hunks) do
    if vim.list_contains(here, hunk) then
      if (extent(hunk) - vim.fn.line('.')) * direction > 0 then
        return buffers.visit(hunk)
      end
      last_here = index
    end
  end
  buffers.visit(hunks[last_here + 1] or hunks[1])
end

function M.next_hunk()
  step(1)
end

function M.previous_hunk()
  step(-1)
end

---Go to the edit that waits, or else review the result of the panel's task.
function M.open()
  vim.cmd.stopinsert()
  local is_unmerged = vim.tbl_get(task.main_state() or {}, 'unmerged')
  if approvals.current_review() or (M.is_waiting() and not (is_unmerged or result_here())) then
    visit_first()
  else
    results.open()
  end
end

function M.close_review()
  local review = pending.find_kind('result')
  if not review then
    return notify.warn('no result is under review.')
  end
  results.close(review)
end

---Open the proposal for this file, or else for the first that waits, to be changed.
function M.edit()
  vim.cmd.stopinsert()
  if not draft.leave(true) then
    return
  elseif not nearest_hunk() then
    visit_first()
  end
  local hunk = nearest_hunk()
  if hunk and pending.is_result(hunk) then
    notify.info('this is in the file already, so you can change it there.')
  elseif hunk then
    buffers.visit(hunk)
    draft.open(hunk.file)
  end
end

return M
