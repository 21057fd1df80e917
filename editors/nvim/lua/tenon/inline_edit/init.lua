-- The inline edit: the user says what to change, and accepts, rejects or refines the text that streams in.
-- The server keeps its state. It borrows the review's keys.
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local key_guard = require('tenon.review.key_guard')
local keys = require('tenon.review.keys')
local notify = require('tenon.core.notify')
local preview = require('tenon.review.preview')
local review_buffers = require('tenon.review.buffers')
local server = require('tenon.server')
local targets = require('tenon.inline_edit.target')
local view = require('tenon.inline_edit.view')

local api = vim.api

local M = {}

---@type table<string, tenon.InlineEdit> The open edits, by id.
local edits = {}
local unsent_prompt = '' -- An instruction that the server did not take is offered again.

---@param buf integer
---@return tenon.InlineEdit[]
local function edits_in(buf)
  return vim.tbl_filter(function(edit)
    return edit.buf == buf
  end, vim.tbl_values(edits))
end

---@param buf integer
local function redraw(buf)
  keys.is_held = next(edits) ~= nil
  view.draw(buf, edits_in(buf))
end

---@param span { line: integer, lineCount: integer }
---@return integer distance In lines, from the cursor.
local function distance_to(span)
  local cursor = vim.fn.line('.')
  local first = math.min(span.line, vim.fn.line('$'))
  local last = first + math.max(span.lineCount - 1, 0)
  return math.max(first - cursor, cursor - last, 0)
end

---@generic T
---@param spans T[]
---@return T? nearest, number distance
local function nearest_of(spans)
  local nearest
  local least_distance = math.huge
  for _, span in ipairs(spans) do
    if distance_to(span) < least_distance then
      nearest = span
      least_distance = distance_to(span)
    end
  end
  return nearest, least_distance
end

---@return tenon.InlineEdit? edit, number distance
local function nearest_edit()
  return nearest_of(edits_in(api.nvim_get_current_buf()))
end

---Return the nearest edit if it is on the screen. Otherwise show it, so that none is decided unseen.
---@return tenon.InlineEdit?
local function visible_edit()
  local edit = nearest_edit()
  if not edit then
    return notify.warn('no inline edit is open in this buffer.')
  end
  local first = math.min(edit.line, vim.fn.line('$'))
  local last = first + math.max(edit.lineCount - 1, 0)
  if last >= vim.fn.line('w0') and first <= vim.fn.line('w$') and vim.fn.foldclosed(first) == -1 then
    return edit
  end
  vim.cmd(('normal! %dGzvzz'):format(first))
end

---@param prompt string The instruction that the server did not take.
---@return fun(result: nil, problem: string): boolean
local function on_refusal(prompt)
  return function(_, problem)
    unsent_prompt = prompt
    notify.warn(problem)
    return true
  end
end

---@param label string
---@param on_answer fun(prompt?: string) It gets nil if the user cancels.
local function ask(label, on_answer)
  vim.cmd.redraw()
  vim.ui.input({ prompt = label, default = unsent_prompt }, function(typed)
    unsent_prompt = ''
    api.nvim_echo({}, false, {}) -- The answered prompt would stay on the screen.
    on_answer(typed and vim.trim(typed))
  end)
end

---@param target tenon.EditTarget
---@param prompt? string
local function send(target, prompt)
  if not prompt or prompt == '' then
    targets.take(target)
    return
  end
  local has_server = server.ensure(function()
    local range = targets.take(target)
    local refuse = on_refusal(prompt)
    if range then
      local argument = { uri = documents.uri(target.buf), range = range, prompt = prompt, preview = true }
      server.execute('tenon.edit', argument, nil, refuse)
    else
      refuse(nil, 'the file was closed before its edit began.')
    end
  end)
  if not has_server then
    unsent_prompt = prompt
    targets.take(target)
  end
end

---@param range lsp.Range In the current buffer. An empty one is written at.
---@param prompt string If it is empty, the user is asked.
function M.start(range, prompt)
  documents.include(0)
  if not documents.uri(0) then
    return notify.warn('an inline edit needs an ordinary buffer of up to 20 MB.')
  elseif vim.bo.readonly or not vim.bo.modifiable then
    return notify.warn('this buffer is read-only.')
  end
  local target = targets.mark(range)
  vim.fn.cursor(range.start.line + 1, range.start.character + 1) -- The keys are shown at the top.
  vim.cmd('normal! zv')
  if prompt ~= '' then
    return send(target, prompt)
  end
  server.autostart() -- It loads while the user writes.
  ask(targets.is_empty(range) and 'Write here: ' or 'Change this: ', function(typed)
    send(target, typed)
  end)
end

---Start an edit of the selection, or at the cursor. On an edit that is open, refine that one.
function M.start_here()
  local range = targets.range_here()
  local _, distance = nearest_edit()
  if vim.fn.mode() ~= 'n' then
    vim.cmd('normal! \27')
  elseif distance == 0 then
    return M.refine()
  end
  M.start(range, '')
end

---@param command string
---@param edit tenon.InlineEdit
local function decide(command, edit)
  key_guard.note_answer(edit.id) -- A spare key must not answer an approval.
  local is_done = false
  server.execute(command, { id = edit.id }, function()
    is_done = true
  end, function(_, problem)
    is_done = true
    return on_refusal('')(nil, problem)
  end)
  -- The next keys, such as `u`, are meant for the result. A reply's end is too far off to wait for.
  if edit.status ~= 'streaming' then
    server.wait(function()
      return is_done
    end)
  end
end

function M.accept()
  local edit = visible_edit()
  if edit and edit.status == 'failed' then
    notify.warn('this edit failed, so there is nothing to accept.')
  elseif edit then
    decide('tenon.acceptEdit', edit)
  end
end

function M.reject()
  local edit = visible_edit()
  if edit then
    decide('tenon.rejectEdit', edit)
  end
end

function M.refine()
  local edit = visible_edit() or nearest_edit() -- Without a prompt, the instruction's letters would run as commands.
  if not edit then
    return
  end
  local has_failed = edit.status == 'failed'
  ask(has_failed and 'Refine (Enter tries again): ' or 'Refine: ', function(prompt)
    if prompt and (prompt ~= '' or has_failed) then
      server.execute('tenon.refineEdit', { id = edit.id, prompt = prompt }, nil, on_refusal(prompt))
    end
  end)
end

local function show_whole()
  local edit = visible_edit()
  if edit then
    preview.show(vim.split(edit.text, '\n'), ' The new text ')
  end
end

local KEY_ACTIONS = {
  ['accept-hunk'] = M.accept,
  ['reject-hunk'] = M.reject,
  ['edit'] = M.refine,
  ['reject-with-reason'] = M.refine,
  ['view-hunk'] = show_whole,
}

---Act on one of the review's keys, unless a hunk of a review is nearer to the cursor than any inline edit.
---@param name string
---@return boolean acted
function M.take_key(name)
  local edit, distance = nearest_edit()
  local _, hunk_distance = nearest_of(review_buffers.hunks(api.nvim_get_current_buf()))
  if not (edit and KEY_ACTIONS[name]) or hunk_distance < distance then
    return false
  end
  KEY_ACTIONS[name]()
  return true
end

events.on('inlineEdit', function(edit)
  local before = edits[edit.id]
  edit.buf = before and before.buf or documents.buffer(edit.uri)
  if not edit.buf then
    return
  end
  edit.drawn = before and before.drawn or {}
  edits[edit.id] = edit.status ~= 'closed' and edit or nil
  if edit.status == 'closed' and edit.message ~= '' then
    notify.unasked(edit.message, true)
  end
  -- While the server is behind the typing, the old marks follow the text.
  local is_placed = edit.version == documents.version(edit.buf)
  if is_placed or not before or before.status ~= edit.status then
    redraw(edit.buf)
  end
  if edit.status ~= 'closed' and not (before and before.text == edit.text) then
    view.reveal(edit)
  end
end)

local function forget_edits()
  local lost = edits
  edits = {}
  for _, edit in pairs(lost) do
    unsent_prompt = edit.prompt
    redraw(edit.buf)
  end
  if next(lost) then
    notify.unasked('the inline edit ended with the server. Your text is unchanged.', true)
  end
end

events.on('server_stopped', forget_edits)
events.on('reconnected', forget_edits)

autocmds.group('inline_edit')({ 'BufWinEnter', 'WinResized' }, function()
  for _, edit in pairs(edits) do
    redraw(edit.buf)
  end
end)

return M
