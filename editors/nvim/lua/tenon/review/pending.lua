-- The edits that wait for an answer, and what the user has decided about their hunks.
local M = {}

---@class tenon.Hunk
---@field id? integer None if it is of the user's own version.
---@field line integer
---@field removed string[]
---@field added string[]
---@field file tenon.ReviewFile
---@field number integer Its place in the review.
---@field base_row integer Where it starts in the file's `base`.
---@field row integer Where it starts now, from 0.
---@field after integer The row after its removed lines.
---@field touched? boolean Whether the user has changed those, or their neighbours.
---@field verdict? 'accepted'|'rejected'
---@field reason? string
---@field drawn? { key: string, rows: tenon.VirtualLine[] }
---@field height? integer The rows that it takes on the screen.

---@class tenon.ReviewFile
---@field label string
---@field uri string
---@field path string With links followed.
---@field note? string Whether it is to be created or deleted.
---@field hunks tenon.Hunk[]
---@field review tenon.Review
---@field texts? { before: string[], ends_line: boolean } Fetched when the user sets out to change it.
---@field revised? boolean Whether its hunks are those of the user's own version.
---@field diff? string That version's, for the panel.
---@field base? string The buffer's text when the hunks were first shown.
---@field compared? boolean Whether its buffer has been compared with the disk.
---@field stamp? string The buffer and its version when the hunks were last placed.

---@class tenon.Review
---@field task string
---@field approval tenon.Approval
---@field always? 'always_task'|'always_folder' The decision to send in place of `approve`.
---@field files tenon.ReviewFile[]
---@field hunks tenon.Hunk[]
---@field revisions? integer How often the user has changed it.

---@type tenon.Review[]
M.reviews = {}
---@type table<string, boolean> The tasks whose review the user has gone into during this turn.
M.entered = {}

---@return boolean
function M.is_entered()
  return vim.list_contains(vim.tbl_values(M.entered), true)
end

---@param task string
---@param approval any
---@return tenon.Review
local function new_review(task, approval)
  local review = { task = task, approval = approval, files = {}, hunks = {} }
  local deletes = #approval.deleted > 0
  local files = vim.list_slice(deletes and approval.deleted or approval.files)
  table.sort(files, function(one, other)
    return one.path < other.path
  end)
  for _, proposed in ipairs(files) do
    local path = vim.fs.normalize(vim.fn.resolve(vim.uri_to_fname(proposed.uri)), { expand_env = false })
    local file = { label = proposed.path, uri = proposed.uri, path = path, hunks = {}, review = review }
    local is_new = vim.startswith(proposed.uri, 'file:') and not vim.uv.fs_stat(path)
    file.note = deletes and ' deletes this file' or is_new and ' creates this file' or nil
    table.insert(review.files, file)
    for _, given in ipairs(proposed.hunks) do
      local row = given.line - 1
      local hunk = { file = file, number = #review.hunks + 1, row = row, after = row + #given.removed }
      hunk = vim.tbl_extend('keep', hunk, given)
      table.insert(file.hunks, hunk)
      table.insert(review.hunks, hunk)
    end
  end
  return review
end

---@param task? string Nil for every task.
---@param id? string Nil for every approval.
---@return table<string, tenon.Review> dropped
local function drop(task, id)
  local dropped = {}
  for index = #M.reviews, 1, -1 do
    local review = M.reviews[index]
    if (not task or review.task == task) and (not id or review.approval.id == id) then
      dropped[review.approval.id] = table.remove(M.reviews, index)
    end
  end
  return dropped
end

---@param event tenon.Event
---@param task string
---@param known table<string, tenon.Review> Kept with their verdicts if they are asked for again.
---@return boolean relevant
local function follow(event, task, known)
  if event.type == 'approval_asked' then
    local id = event.approval.id
    local review = drop(task, id)[id] or known[id] or new_review(task, event.approval)
    if #review.hunks > 0 then
      table.insert(M.reviews, review)
    end
  elseif event.type == 'approval_settled' then
    drop(task, event.id)
  elseif event.type == 'turn_ended' or event.type == 'server_stopped' then
    drop(task)
    M.entered = task and vim.tbl_extend('force', M.entered, { [task] = false }) or {}
  elseif event.type == 'history' then
    local entered = M.entered[task]
    known = drop(task)
    for _, past in ipairs(event.running and event.events or {}) do
      follow(past, task, known)
    end
    M.entered[task] = entered
  else
    return false
  end
  return true
end

---@param event tenon.Event
---@return boolean relevant
function M.follow(event)
  return follow(event, event.taskId, {})
end

---@param hunks tenon.Hunk[]
---@return tenon.Hunk[]
function M.undecided(hunks)
  return vim.tbl_filter(function(hunk)
    return not hunk.verdict
  end, hunks)
end

---Sends the one answer, and forgets the review.
---@param review tenon.Review
function M.answer(review)
  local accepted, reasons, changed, is_whole = {}, {}, {}, true
  for _, file in ipairs(review.files) do
    local is_wanted = vim.iter(file.hunks):any(function(hunk)
      return hunk.verdict == 'accepted'
    end)
    if file.revised and is_wanted then
      table.insert(changed, { path = file.label, text = require('tenon.review.user_version').text(file) })
    end
  end
  for _, hunk in ipairs(review.hunks) do
    is_whole = is_whole and hunk.verdict == 'accepted'
    if hunk.verdict == 'accepted' then
      accepted[#accepted + 1] = hunk.id
    elseif hunk.reason and not vim.list_contains(reasons, hunk.reason) then
      table.insert(reasons, hunk.reason)
    end
  end
  drop(review.task, review.approval.id)
  local approves = #accepted + #changed > 0
  require('tenon.task').answer(
    review.approval,
    approves and (review.always or 'approve') or 'reject',
    #reasons > 0 and table.concat(reasons, '\n') or nil,
    approves and not is_whole and accepted or nil,
    #changed > 0 and changed or nil
  )
end

return M
