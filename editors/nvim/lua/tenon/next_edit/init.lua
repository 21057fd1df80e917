-- The next edit: when to ask for one, and the keys' actions.
-- Only `accept` and `dismiss` are public. They may be used in an `expr` mapping.
local autocmds = require('tenon.core.autocmds')
local completion_menu = require('tenon.next_edit.completion_menu')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local ghost_text = require('tenon.suggest.ghost_text')
local language_servers = require('tenon.intelligence.language_servers')
local notify = require('tenon.core.notify')
local offers = require('tenon.next_edit.offer')
local patch = require('tenon.buffer.patch')
local server = require('tenon.server')
local suggest = require('tenon.suggest')
local view = require('tenon.next_edit.view')

local api = vim.api

local M = {}

local NORMAL_PAUSE_MS = 75
local INSERT_PAUSE_MS = 300 -- A name that is half typed is no example.

---@class tenon.NextEditRequest
---@field buf integer
---@field cause 'edit'|'key'|'acceptance' The last is of an offer that was asked for by key.
---@field due? boolean The pause is over, and it has yet to be sent.
---@field cancel? fun() Set once it has been sent.

---@type tenon.NextEditRequest?
local pending
---@type { offer: tenon.Offer, request: tenon.NextEditRequest }?
local current
---@type integer[]? The buffer and changedtick that were last noted.
local noted_text
local is_update_due = false

---@return boolean changed
local function note_text()
  local before = noted_text
  noted_text = { api.nvim_get_current_buf(), api.nvim_buf_get_changedtick(0) }
  return not vim.deep_equal(before, noted_text)
end

---Ghost text, the completion menu and snippets have first claim to the screen and to the key.
---In Visual, Select and Replace mode, the key takes no offer.
---@return boolean
local function is_suppressed()
  local is_other_mode = vim.fn.mode():find('^[vV\22sS\19R]') ~= nil
  return is_other_mode or ghost_text.is_shown() or completion_menu.is_open() or vim.snippet.active()
end

local function cancel()
  if pending and pending.cancel then
    pending.cancel()
  end
  pending = nil
end

---@type fun(request: tenon.NextEditRequest)
local send

local function update()
  is_update_due = false
  if pending and pending.due and not is_suppressed() and not suggest.is_pending() then
    send(pending)
  end
  if current and not offers.is_valid(current.offer) then
    current = nil
  end
  if current and not is_suppressed() then
    view.show(current.offer)
  else
    view.hide()
  end
end

---The update comes later, since an `expr` mapping or a buffer's listener may not touch windows.
local function update_soon()
  if (current or pending) and not is_update_due then
    is_update_due = true
    vim.schedule(update)
  end
end

local function drop()
  cancel()
  if current then
    update_soon()
    current.offer.ended = true
    current = nil
  end
end

---@param edit? tenon.NextEdit
---@return boolean loaded Whether it is in a file that was closed until now.
local function load_file_of(edit)
  if not edit or type(edit.textDocument.version) == 'number' then
    return false
  end
  local _, loan = language_servers.borrow(vim.uri_to_fname(edit.textDocument.uri))
  note_text() -- Loading has entered that buffer.
  return loan ~= nil
end

---@param request tenon.NextEditRequest
---@param edits tenon.NextEdit[]
local function offer_first(request, edits)
  if load_file_of(edits[1]) then
    pending = request
    return send(request) -- An offer holds only for a version of an open document.
  end
  local offer = vim.iter(edits):map(offers.from):next()
  if offer then
    current = { offer = offer, request = request }
    offers.end_on_change(offer, offer.buf, update_soon)
    offers.end_on_change(offer, request.buf, update_soon)
    update_soon()
  elseif request.cause == 'key' then
    notify.info('no next edit.')
  end
end

function send(request)
  request.due = false
  documents.flush()
  local version = documents.version(request.buf)
  local function on_answer(err, result)
    if pending ~= request then
      return
    end
    pending = nil
    if err and request.cause == 'key' then
      notify.warn(err.message)
    elseif result and documents.version(request.buf) == version then
      offer_first(request, result.edits)
    end
  end
  if api.nvim_get_current_buf() == request.buf then
    request.cancel =
      server.request_at_cursor('tenon/nextEdit', { automatic = request.cause == 'edit' }, on_answer)
  end
  if not request.cancel then
    pending = nil
  end
end

---@param cause 'edit'|'key'|'acceptance'
---@param pause_ms integer
local function ask(cause, pause_ms)
  drop()
  local request = { buf = api.nvim_get_current_buf(), cause = cause }
  pending = request
  vim.defer_fn(function()
    if pending == request then
      request.due = true
      update()
    end
  end, pause_ms)
end

local function on_text_changed()
  if not note_text() then
    return
  end
  drop()
  if not suggest.is_enabled() then
    return
  elseif not api.nvim_get_mode().mode:find('^[iR]') then
    ask('edit', NORMAL_PAUSE_MS)
  elseif api.nvim_get_current_line():sub(1, vim.fn.col('.') - 1):find('%S') then
    ask('edit', INSERT_PAUSE_MS)
  else
    noted_text = nil -- Here Tab is for indenting, so the request waits for the end of Insert mode.
  end
end

---@param event { match: string }
local function on_mode_changed(event)
  if api.nvim_get_mode().mode == 'n' and not noted_text then
    on_text_changed()
  elseif pending and pending.cause == 'edit' and not pending.cancel and event.match == 'i:n' then
    ask('edit', NORMAL_PAUSE_MS)
  end
end

local function on_buffer_entered()
  note_text()
  local buf = api.nvim_get_current_buf()
  if not (current and (buf == current.offer.buf or buf == current.request.buf)) then
    drop()
  end
end

---A save makes a new version, for which the answer on its way would not hold.
local function on_saved()
  if pending and pending.cancel then
    ask(pending.cause, NORMAL_PAUSE_MS)
  end
end

local function on_suggestions_changed()
  local request = pending or (current and current.request)
  if request and request.cause == 'edit' and not suggest.is_enabled() then
    drop()
  end
  update_soon()
end

function M.setup()
  local on = autocmds.group('next_edit')
  on({ 'TextChanged', 'TextChangedI', 'TextChangedP' }, on_text_changed)
  on('InsertCharPre', drop)
  on('ModeChanged', on_mode_changed)
  on({ 'BufEnter', 'BufReadPost' }, on_buffer_entered)
  on('BufWritePost', on_saved)
  on({ 'CursorMoved', 'CursorMovedI', 'ModeChanged', 'WinEnter', 'WinScrolled' }, update_soon)
  completion_menu.watch(update_soon)
  suggest.on_change = on_suggestions_changed
  events.on('server_stopped', drop)
  events.on('reconnected', drop)
  note_text()
end

---Note that this buffer's last change was the agent's, which asks for nothing.
---@param buf integer
function M.ignore_change(buf)
  if buf == api.nvim_get_current_buf() then
    note_text()
  end
end

---@return boolean
local function is_visible()
  return current ~= nil
    and offers.is_valid(current.offer)
    and view.shows(current.offer)
    and not is_suppressed()
end

---@param offer tenon.Offer
---@param cause string Of the request that it answered.
local function apply(offer, cause)
  vim.cmd("normal! m'") -- CTRL-O leads back to where the user was.
  local ok, problem = pcall(patch.replace, offer.buf, offer.row, offer.old, offer.new)
  if not ok then
    drop()
    return notify.warn(tostring(problem))
  end
  api.nvim_win_set_cursor(0, { offers.end_of_new_text(offer) })
  note_text()
  ask(cause == 'edit' and 'edit' or 'acceptance', 0)
end

---Apply the offer if the user can see it, and otherwise go there.
function M.go_or_apply()
  if not (current and is_visible()) then
    return
  end
  if view.is_ready(current.offer) then
    apply(current.offer, current.request.cause)
  else
    local offer = current.offer
    view.go_to(offer)
    if offer.note then
      notify.unasked(offer.note, false)
      drop() -- The user writes the argument, which brings the next caller.
    end
  end
  update()
end

---This goes through the typeahead: an `expr` mapping may not edit, and later keys must come after it.
---@return boolean acted False if no offer is shown.
function M.accept()
  local mode = api.nvim_get_mode().mode
  local is_inserting = mode:find('^ic?$')
  if not (is_inserting or mode:find('^ni?I?$')) or not is_visible() then
    return false
  end
  local keys = "<Cmd>lua require('tenon.next_edit').go_or_apply()<CR>"
  if is_inserting then
    -- Insert mode has to begin anew at another place, and ghost text there would take the next key.
    keys = '<C-\\><C-o>' .. keys .. "<Cmd>lua require('tenon.suggest').dismiss()<CR>"
  end
  api.nvim_feedkeys(vim.keycode(keys), 'in', false)
  return true
end

---Without an offer, this asks for one, even if suggestions are off.
function M.accept_or_trigger()
  if M.accept() then
    return
  elseif not documents.uri(0) then
    notify.warn('the next edit is for a file.')
  elseif server.client() then
    note_text()
    suggest.dismiss()
    ask('key', 0)
  elseif server.ensure() then
    notify.info('starting. Make an edit, then ask again.')
  end
end

---The server does not offer a dismissed edit again.
---@return boolean dismissed False if no offer is shown.
function M.dismiss()
  cancel()
  if not (current and is_visible()) then
    return false
  end
  documents.notify('tenon/dismissEdit', { id = current.offer.id })
  drop()
  return true
end

return M
