-- Keeps the marks and keys of every buffer in step with the server's reviews.
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local files = require('tenon.buffer.files')
local keys = require('tenon.review.keys')
local marks = require('tenon.review.marks')
local pending = require('tenon.review.pending')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

local PLACING_TIMEOUT_MS = 2000

---@type table<integer, true> The buffers that show a review.
local marked = {}
---@type table<string, integer> By URI, the buffers that were opened only to show a creation or a deletion.
local opened = {}

---A proposal hides the hunks of results, since its task waits and both may be about the same lines.
---@param buf integer
---@return tenon.Hunk[]
function M.hunks(buf)
  local hunks = {}
  local uri = #pending.reviews > 0 and api.nvim_buf_is_loaded(buf) and documents.uri(buf)
  if not uri then
    return hunks
  end
  local real_path = pending.real_path(api.nvim_buf_get_name(buf))
  for _, review in ipairs(pending.reviews) do
    for _, file in ipairs(review.files) do
      if file.uri == uri or file.real_path == real_path then
        vim.list_extend(hunks, file.hunks)
      end
    end
  end
  local proposed = vim.tbl_filter(function(hunk)
    return not pending.is_result(hunk)
  end, hunks)
  return #proposed > 0 and proposed or hunks
end

---Tell whether the server has placed the buffer's hunks in the text as it is now.
---@param buf integer
---@return boolean
local function are_placed(buf)
  return vim.iter(M.hunks(buf)):all(function(hunk)
    return hunk.file.version == documents.version(buf)
  end)
end

---Return the current buffer's hunks once they are placed, so that a key right after typing finds the right one.
---@return tenon.Hunk[]
function M.await_hunks()
  local buf = api.nvim_get_current_buf()
  documents.flush()
  vim.wait(PLACING_TIMEOUT_MS, function()
    return are_placed(buf)
  end, 5)
  return M.hunks(buf)
end

---@param buf integer
local function refresh(buf)
  local hunks = M.hunks(buf)
  if #hunks == 0 and marked[buf] then
    marks.clear(buf)
    marked[buf] = nil
  elseif #hunks > 0 and (are_placed(buf) or not marked[buf]) then -- Otherwise the old marks follow the typing.
    local review = hunks[1].file.review
    local hints = pending.entered[review.taskId] and keys.map(buf)[review.kind] or keys.COMMAND_HINTS
    marks.draw(buf, hunks, hints)
    marked[buf] = true
  end
end

local function refresh_all()
  vim.iter(api.nvim_list_bufs()):each(refresh)
end

---Put the cursor on a hunk, in a window that is meant for files.
---@param hunk tenon.Hunk
function M.visit(hunk)
  local file = hunk.file
  local buf = documents.buffer(file.uri) or vim.fn.bufadd(vim.fn.fnamemodify(file.real_path, ':.'))
  if file.kind ~= 'edit' and not vim.bo[buf].buflisted then
    opened[file.uri] = buf
  end
  pending.entered[file.review.taskId] = true
  windows.enter(buf)
  events.emit({ type = 'review_entered' })
  M.await_hunks()
  refresh_all()
  hunk = pending.find_hunk(file.review.id, hunk.id) or hunk
  vim.fn.cursor(math.min(hunk.line, vim.fn.line('$')), 1)
  vim.cmd('normal! zvzz')
  if hunk.height and hunk.height * 2 > vim.fn.winheight(0) then
    vim.fn.winrestview({ topline = math.max(hunk.line - 1, 1), topfill = 0 })
  end
  refresh(buf) -- Scrolling has hidden what is above the first line.
end

---Hunks are counted in the disk's text when that is newer than a buffer with nothing unsaved.
---@param review tenon.Review
local function reload_outdated_buffers(review)
  for _, file in ipairs(review.files) do
    local buf = documents.buffer(file.uri)
    if buf and files.is_outdated(buf) then
      files.reload(buf)
    end
  end
end

---Leave no empty buffer behind for a new file that was rejected, or for one that a result deleted.
---@param review tenon.Review One that has ended.
local function close_missing_files(review)
  for _, file in ipairs(review.files) do
    local buf = opened[file.uri]
    opened[file.uri] = nil
    local is_missing = file.kind == 'create' and file.hunks[1].verdict == 'rejected'
    if review.kind == 'result' then
      is_missing = not vim.uv.fs_stat(file.real_path)
    end
    if buf and api.nvim_buf_is_loaded(buf) and is_missing then
      files.close(buf)
    end
  end
end

events.on('review', function(review)
  if review.status == 'waiting' and not pending.find(review.id) then
    pcall(reload_outdated_buffers, review)
  end
  pending.update(review)
  if review.status ~= 'waiting' then
    close_missing_files(review)
  end
  if review.status == 'closed' then
    pending.entered[review.taskId] = nil
  end
  refresh_all()
end)

events.on('turn_ended', function(event)
  if not pending.find_kind('result', event.taskId) then
    pending.entered[event.taskId] = nil
  end
end)

local function forget_reviews()
  pending.reviews = {}
  pending.entered = {}
  refresh_all()
end

events.on('server_stopped', forget_reviews)
events.on('reconnected', forget_reviews)

---Until the user turns to something else, a key may still be meant for a turn that has ended.
local function unmap_unused_keys()
  if not (next(pending.entered) or keys.is_held) then
    vim.iter(keys.buffers()):each(keys.unmap)
  end
end

local on = autocmds.group('review')
on('InsertEnter', unmap_unused_keys)
on('CmdlineEnter', unmap_unused_keys, ':')
on({ 'BufWinEnter', 'WinResized' }, refresh_all)
on('BufDelete', function(event)
  keys.unmap(event.buf)
end)
-- Without the keys, `\r` and then `j` would replace a character, so they go wherever the user does.
on('BufEnter', function(event)
  if (next(pending.entered) or #keys.buffers() > 0) and vim.bo[event.buf].buftype == '' then
    keys.map(event.buf)
  end
end)

return M
