-- A buffer in which the user changes a proposed file. Writing it answers nothing, since `:wall` and
-- plugins write buffers too.
local diff_tab = require('tenon.ui.diff_tab')
local buffers = require('tenon.review.buffers')
local keys = require('tenon.review.keys')
local user_version = require('tenon.review.user_version')
local pending = require('tenon.review.pending')

local api = vim.api

local M = {}

---@type { buf: integer, win: integer, file: tenon.ReviewFile }?
local draft

---@param message string
local function warn(message)
  vim.notify('Tenon: ' .. message, vim.log.levels.WARN)
end

---@return tenon.ReviewFile? file The one whose draft is the current buffer.
function M.here()
  return draft and draft.buf == api.nvim_get_current_buf() and draft.file or nil
end

---Tells the user if so.
---@param review tenon.Review
---@return boolean
function M.has_unsaved_changes(review)
  local is = draft ~= nil and draft.file.review == review and vim.bo[draft.buf].modified
  if is then
    warn('first :write your changes to the proposal, or drop them with :quit!')
  end
  return is
end

---@return boolean kept
local function keep()
  if not draft or not vim.list_contains(pending.reviews, draft.file.review) then
    warn('this edit no longer waits. Copy what you need, then :quit!')
    return false
  elseif vim.bo[draft.buf].modified then
    if not user_version.take(draft.file, require('tenon.buffer.text').lines(draft.buf)) then
      warn('that would leave the file as it is. Reject it instead.')
      return false
    end
    vim.bo[draft.buf].modified = false
    buffers.refresh_all()
    require('tenon.core.events').emit({ type = 'changed' })
  end
  return true
end

---Goes from the draft, if the user is in it, to its file.
---@param keeping boolean
---@return boolean left False if the user is still in it.
function M.leave(keeping)
  local file = M.here()
  if not (draft and file) then
    return true
  elseif (keeping or not vim.list_contains(pending.reviews, file.review)) and not keep() then
    return false
  end
  vim.bo[draft.buf].modified = false
  diff_tab.close(draft.win)
  buffers.visit(pending.undecided(file.hunks)[1] or file.hunks[1])
  return true
end

---The draft is a whole file, so the keys for a hunk decide on the file.
---@return table<string, fun()>
local function actions()
  local review, all = require('tenon.review'), {}
  local instead = { accept_hunk = 'accept_file', reject_hunk = 'reject_file' }
  for name in pairs(keys.KEYS) do
    all[name] = function()
      if M.leave(not name:find('^reject')) then
        review[instead[name] or name]()
      end
    end
  end
  return all
end

---@param file tenon.ReviewFile
---@return boolean known
local function fetch_texts(file)
  local server = require('tenon.server')
  for _, one in
    ipairs(file.texts and {} or server.await('tenon/proposal', { id = file.review.approval.id }) or {})
  do
    if one.path == file.label then
      local before = type(one.before) == 'string' and one.before or ''
      file.texts =
        { before = diff_tab.lines(before), ends_line = one.after == '' or one.after:sub(-1) == '\n' }
    end
  end
  return file.texts ~= nil
end

---@param file tenon.ReviewFile That of the current buffer.
function M.open(file)
  if draft and api.nvim_win_is_valid(draft.win) and vim.bo[draft.buf].modified then
    return api.nvim_set_current_win(draft.win)
  elseif not fetch_texts(file) then
    return warn('this proposal has no text to change.')
  elseif draft then
    diff_tab.close(draft.win)
  end
  local source, line = vim.bo[api.nvim_get_current_buf()], vim.fn.line('.')
  local buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buf, ('tenon://proposal/%d/%s'):format(buf, file.label))
  local options = vim.bo[buf]
  options.undolevels, options.modeline = -1, false
  local lines = user_version.lines(file, function(hunk)
    return hunk.verdict == 'rejected'
  end)
  api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  options.undolevels, options.filetype = vim.go.undolevels, source.filetype
  for _, name in ipairs({ 'expandtab', 'shiftwidth', 'softtabstop', 'tabstop' }) do
    options[name] = source[name]
  end
  options.buftype, options.bufhidden, options.modified = 'acwrite', 'wipe', false
  local old, new = diff_tab.open(buf)
  draft = { buf = buf, win = new, file = file }
  diff_tab.compare(old, new, table.concat(file.texts.before, '\n') .. '\n', file.label .. ' now')
  vim.fn.cursor(math.min(line, vim.fn.line('$')), 1)
  vim.wo[new][0].statusline = ('%s  :wq review%%< %%m'):format(
    require('tenon.chat.panel').escape_statusline(keys.map(buf, actions()).choices[1])
  )
  api.nvim_create_autocmd('BufWriteCmd', {
    buffer = buf,
    callback = function()
      keep()
    end,
  })
  api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = function()
      draft = draft and draft.buf ~= buf and draft or nil
    end,
  })
end

return M
