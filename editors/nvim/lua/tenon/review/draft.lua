-- A buffer in which the user changes a proposed file. Writing it answers nothing, since `:wall` and
-- plugins write buffers too.
local buffers = require('tenon.review.buffers')
local diff_tab = require('tenon.ui.diff_tab')
local events = require('tenon.core.events')
local keys = require('tenon.review.keys')
local notify = require('tenon.core.notify')
local pending = require('tenon.review.pending')
local server = require('tenon.server')
local text = require('tenon.buffer.text')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

---@type { buf: integer, win: integer, review_id: string, path: string }
local draft = { buf = -1, win = -1, review_id = '', path = '' }

---@return boolean
local function is_modified()
  return api.nvim_buf_is_valid(draft.buf) and vim.bo[draft.buf].modified
end

---@return string? review_id Nil unless the draft is the current buffer.
function M.here()
  return draft.buf == api.nvim_get_current_buf() and draft.review_id or nil
end

---Tell whether a review's draft must be written first, and warn if so.
---@param review_id string
---@return boolean
function M.blocks(review_id)
  local blocks = draft.review_id == review_id and is_modified()
  if blocks then
    notify.warn('first :write your changes to the proposal, or drop them with :quit!')
  end
  return blocks
end

---Hand the draft to the server, which makes hunks of it.
---@return boolean written
local function write()
  if not pending.find(draft.review_id) then
    notify.warn('this edit no longer waits. Copy what you need, then :quit!')
    return false
  elseif is_modified() then
    local revision = { id = draft.review_id, path = draft.path, text = text.of(draft.buf) }
    local result, problem = server.await_command('tenon.revise', revision)
    if problem then
      notify.warn(problem) -- The panel is in another tab page.
    end
    vim.bo[draft.buf].modified = not (result and result.accepted)
    events.emit({ type = 'state_changed' })
  end
  return not is_modified()
end

---Go from the draft, if the user is in it, to its file.
---@param keep_changes boolean
---@return boolean left False if the user is still in it.
function M.leave(keep_changes)
  if not M.here() then
    return true
  elseif (keep_changes or not pending.find(draft.review_id)) and not write() then
    return false
  end
  vim.bo[draft.buf].modified = false
  diff_tab.close(draft.win)
  local review = pending.find(draft.review_id)
  for _, file in ipairs(review and review.files or {}) do
    if file.path == draft.path then
      buffers.visit(pending.undecided(file.hunks)[1] or file.hunks[1])
    end
  end
  return true
end

---@param file tenon.ReviewFile That of the current buffer.
function M.open(file)
  if is_modified() and api.nvim_win_is_valid(draft.win) then
    return api.nvim_set_current_win(draft.win)
  end
  local texts = vim
    .iter(server.await('tenon/proposal', { id = file.review.id }) or {})
    :find(function(proposed)
      return proposed.path == file.path
    end)
  if not texts then
    return notify.warn('this proposal has no text to change.')
  elseif api.nvim_buf_is_valid(draft.buf) then
    diff_tab.close(draft.win)
  end
  local source = vim.bo[api.nvim_get_current_buf()]
  local line = vim.fn.line('.')
  local buf = windows.scratch_buffer(diff_tab.lines(texts.after))
  api.nvim_buf_set_name(buf, ('tenon://proposal/%d/%s'):format(buf, file.path))
  for _, name in ipairs({ 'filetype', 'expandtab', 'shiftwidth', 'softtabstop', 'tabstop' }) do
    vim.bo[buf][name] = source[name]
  end
  vim.bo[buf].endofline = texts.after == '' or vim.endswith(texts.after, '\n')
  vim.bo[buf].buftype = 'acwrite'
  vim.bo[buf].modified = false
  local old, new = diff_tab.open(buf)
  draft = { buf = buf, win = new, review_id = file.review.id, path = file.path }
  diff_tab.compare(old, new, texts.before or '', file.path .. ' now')
  vim.fn.cursor(math.min(line, vim.fn.line('$')), 1)
  vim.wo[new][0].statusline = windows.escape_statusline(keys.map(buf).proposal.hunk[1]) .. '  :wq review%< %m'
  local function on_write()
    write() -- Its result would delete the autocommand.
  end
  api.nvim_create_autocmd('BufWriteCmd', { buffer = buf, callback = on_write })
end

events.on('review', function(review)
  if review.id == draft.review_id and review.status ~= 'waiting' and is_modified() then
    notify.unasked('this edit no longer waits. Your version stays until you :quit!', true)
  end
end)

return M
