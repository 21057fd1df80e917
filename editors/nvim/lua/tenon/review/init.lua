-- Review in place: the user decides on a proposed edit, hunk by hunk, in its own buffers.
local buffers = require('tenon.review.buffers')
local draft = require('tenon.review.draft')
local keys = require('tenon.review.keys')
local key_guard = require('tenon.review.key_guard')
local preview = require('tenon.review.preview')
local pending = require('tenon.review.pending')

local api = vim.api

local M = {}

local LONG_BUFFER, PAUSE_MS = 5000, 700 -- lines; placing hunks in more would be felt at each key

---@param buf integer
local function follow_typing(buf)
  if not M.is_waiting() or api.nvim_buf_line_count(buf) < LONG_BUFFER then
    return buffers.refresh(buf)
  end
  local tick = api.nvim_buf_get_changedtick(buf)
  vim.defer_fn(function()
    if api.nvim_buf_is_valid(buf) and api.nvim_buf_get_changedtick(buf) == tick then
      buffers.refresh(buf)
    end
  end, PAUSE_MS)
end

function M.setup()
  require('tenon.core.events').listen(function(event)
    key_guard.follow(event)
    if pending.follow(event) then
      buffers.refresh_all()
    end
  end)
  local group = api.nvim_create_augroup('tenon.review', {})
  ---@param names string[]
  ---@param react fun(buf: integer)
  local function on(names, react)
    api.nvim_create_autocmd(names, {
      group = group,
      callback = function(event)
        react(event.buf)
      end,
    })
  end
  on({ 'BufUnload' }, buffers.release)
  on({ 'BufDelete' }, keys.unmap)
  on({ 'BufEnter' }, buffers.map_keys)
  on({ 'InsertEnter' }, buffers.unmap_unused_keys)
  api.nvim_create_autocmd(
    'CmdlineEnter',
    { group = group, pattern = ':', callback = buffers.unmap_unused_keys }
  )
  on({ 'BufWinEnter', 'BufFilePost' }, buffers.refresh)
  on({ 'TextChanged', 'TextChangedI' }, follow_typing)
  on({ 'BufReadPost', 'FileChangedShellPost' }, vim.schedule_wrap(buffers.refresh))
  on({ 'WinResized' }, buffers.refresh_all)
end

---@return boolean
function M.is_waiting()
  return #pending.reviews > 0
end

---The edit that an answer is meant for: the one in this buffer, or else the one that the panel asks about.
---@return tenon.Review?
function M.current()
  local here, asked = buffers.hunks(api.nvim_get_current_buf())[1], require('tenon.task').approval
  local file = draft.here() or here and here.file
  return file and file.review
    or vim.iter(pending.reviews):find(function(review)
      return asked ~= nil and review.approval.id == asked.id
    end)
end

local function refuse()
  local message = M.is_waiting() and 'no hunk waits in this buffer.' or 'no edit is waiting for review.'
  vim.notify('Tenon: ' .. message, vim.log.levels.WARN)
end

---@param hunk tenon.Hunk
---@return integer first, integer last The lines on which the cursor counts as on it.
local function extent(hunk)
  local first = math.min(hunk.row + 1, vim.fn.line('$'))
  return first, math.max(hunk.after, first)
end

---The nearest undecided hunk, or a decided one under the cursor, so that a verdict can be changed.
---@return tenon.Hunk?
local function nearest_hunk()
  local cursor, best, least = vim.fn.line('.'), nil, math.huge
  for _, hunk in ipairs(buffers.hunks(api.nvim_get_current_buf())) do
    local first, last = extent(hunk)
    local distance = math.max(first - cursor, cursor - last, 0)
    if hunk.verdict then
      distance = distance == 0 and 0.5 or math.huge
    end
    if distance < least then
      best, least = hunk, distance
    end
  end
  return best
end

---@param hunks tenon.Hunk[] Of one review.
---@param verdict 'accepted'|'rejected'
---@param reason? string
---@param place? string What the reason is about.
local function decide(hunks, verdict, reason, place)
  local review = hunks[1] and hunks[1].file.review
  if not review or not vim.list_contains(pending.reviews, review) then
    return refuse()
  elseif draft.has_unsaved_changes(review) or not key_guard.allows(review.approval) then
    return
  end
  reason = vim.trim(reason or '')
  for _, hunk in ipairs(hunks) do
    hunk.verdict = verdict
    hunk.reason = reason ~= '' and (place and place .. ': ' or '') .. reason or nil
  end
  local left = pending.undecided(review.hunks)
  if #left == 0 then
    pending.answer(review)
    buffers.tidy(review)
  else
    buffers.visit(vim.iter(left):find(function(hunk)
      return hunk.number > hunks[1].number
    end) or left[1])
  end
  buffers.refresh_all()
end

---A hunk that is off the screen is shown, and not decided unseen.
---@return tenon.Hunk? hunk, string? place
local function visible_hunk()
  local hunk = nearest_hunk()
  if not hunk then
    M.open()
    return nil
  end
  local first, last = extent(hunk)
  if last < vim.fn.line('w0') or first > vim.fn.line('w$') or vim.fn.foldclosed(first) ~= -1 then
    buffers.visit(hunk)
    return nil
  end
  return hunk, ('%s:%d'):format(hunk.file.label, first)
end

function M.accept_hunk()
  local hunk = visible_hunk()
  if hunk then
    decide({ hunk }, 'accepted')
  end
end

---@param reason? string
function M.reject_hunk(reason)
  local hunk, place = visible_hunk()
  if hunk then
    decide({ hunk }, 'rejected', reason, place)
  end
end

---Asks even if there is nothing to reject, or the reason's letters would run as commands.
function M.reject_with_reason()
  local hunk, place = visible_hunk()
  local is_meant = hunk and key_guard.allows(hunk.file.review.approval)
  vim.ui.input(
    { prompt = is_meant and 'Reject because: ' or 'Nothing to reject yet (Esc): ' },
    function(reason)
      if reason and is_meant then
        decide({ hunk }, 'rejected', reason, place)
      end
    end
  )
end

function M.view_hunk()
  local hunk = visible_hunk()
  if hunk then
    preview.open(hunk)
  end
end

---@return tenon.Hunk?
local function first_undecided_here()
  return pending.undecided(buffers.hunks(api.nvim_get_current_buf()))[1]
end

---@param verdict 'accepted'|'rejected'
---@param reason? string
local function decide_file(verdict, reason)
  local hunk = first_undecided_here()
  decide(hunk and pending.undecided(hunk.file.hunks) or {}, verdict, reason, hunk and hunk.file.label)
end

---Accepting leaves out the hunks that were rejected, and rejecting writes nothing. Other approvals go on waiting.
---@param verdict 'accepted'|'rejected'
---@param reason? string
---@param always? 'always_task'|'always_folder'
local function decide_all(verdict, reason, always)
  local review, task = M.current(), require('tenon.task')
  if not draft.leave(verdict == 'accepted') then
    return
  end
  local move = vim.tbl_get(task, 'approval', 'effect') == 'edit' and task.approval -- It has no hunks.
  local approval = review and review.approval or move
  if not approval then
    return refuse()
  elseif not key_guard.allows(approval) then
    return
  elseif not review then
    return task.answer(approval, verdict == 'accepted' and (always or 'approve') or 'reject', reason)
  end
  review.always = always
  local hunks = vim.tbl_filter(function(hunk)
    return hunk.verdict ~= 'rejected'
  end, review.hunks)
  decide(hunks, verdict, reason)
end

function M.accept_file()
  decide_file('accepted')
end

---@param reason? string
function M.reject_file(reason)
  decide_file('rejected', reason)
end

---@param always? 'always_task'|'always_folder' Also allows later edits.
function M.accept_all(always)
  decide_all('accepted', nil, always)
end

---@param reason? string
function M.reject_all(reason)
  decide_all('rejected', reason)
end

---@return tenon.Hunk[]
local function all_undecided()
  local hunks = {}
  for _, review in ipairs(pending.reviews) do
    vim.list_extend(hunks, pending.undecided(review.hunks))
  end
  return hunks
end

---Goes through this buffer, then on to the other files, and round again.
---@param direction 1|-1
local function step(direction)
  local all, here = all_undecided(), buffers.hunks(api.nvim_get_current_buf())
  if #all == 0 then
    return refuse()
  end
  all = direction == 1 and all or vim.iter(all):rev():totable()
  local beyond = 0
  for index, hunk in ipairs(all) do
    if vim.list_contains(here, hunk) then
      if (extent(hunk) - vim.fn.line('.')) * direction > 0 then
        return buffers.visit(hunk)
      end
      beyond = index
    end
  end
  buffers.visit(all[beyond % #all + 1])
end

function M.next_hunk()
  step(1)
end

function M.previous_hunk()
  step(-1)
end

function M.open()
  local review = M.current()
  local hunk = review and pending.undecided(review.hunks)[1] or all_undecided()[1]
  if not hunk then
    return refuse()
  end
  buffers.visit(hunk)
end

---Opens the proposal for this file, or else for the first that waits, to be changed.
function M.edit()
  local hunk = nearest_hunk()
  if hunk then
    buffers.visit(hunk)
  else
    M.open()
    hunk = nearest_hunk()
  end
  if hunk then
    draft.open(hunk.file)
  end
end

return M
