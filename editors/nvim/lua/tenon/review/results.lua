-- Opens and closes the review of a task's result, and sends the task back to one of its hunks.
local buffers = require('tenon.review.buffers')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

---@param review tenon.Review
function M.close(review)
  server.await_command('tenon.closeReview', { id = review.id })
end

---Review the result of the panel's task, from its first undecided hunk. This closes that of any other task.
function M.open()
  vim.cmd.stopinsert()
  local earlier = pending.find_kind('result')
  local opened = server.await_command('tenon.review', { taskId = task.main_id() })
  if opened and earlier and earlier.id ~= opened.id then
    M.close(earlier)
  end
  local review = opened and pending.find(opened.id)
  if review then
    buffers.visit(pending.find_hunk(review.id, opened.next) or review.hunks[1])
  end
end

---Close a review whose hunks are all decided, unless its task may still bring more.
---@param id string
function M.finish(id)
  local review = pending.find(id)
  if review and not review.running then
    M.close(review)
    notify.unasked('every hunk is reviewed.', false)
  end
end

---@param hunk tenon.Hunk
function M.comment(hunk)
  local review = hunk.file.review
  vim.ui.input({ prompt = 'Tell the task about this hunk: ' }, function(text)
    if text and vim.trim(text) ~= '' then
      server.execute('tenon.comment', { id = review.id, hunk = hunk.id, text = text }, nil, function()
        task.return_to_input(text, review.taskId)
      end)
    end
  end)
end

return M
