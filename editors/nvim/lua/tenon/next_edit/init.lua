-- The next edit: when to ask for one, and the keys' actions. Only `accept` and `dismiss` are public.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local ghost_text = require('tenon.suggest.ghost_text')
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
---@field client? vim.lsp.Client
---@field id? integer

---@type tenon.NextEditRequest?
local asking
---@type { offer: tenon.Offer, request: tenon.NextEditRequest, visited?: boolean }?
local current
---@type integer[]? The buffer and changedtick at the last look.
local seen
local scheduled = false

---@return boolean changed
local function note_text()
  local before = seen
  seen = { api.nvim_get_current_buf(), api.nvim_buf_get_changedtick(0) }
  return not vim.deep_equal(before, seen)
end

---@return boolean
local function is_inserting()
  return api.nvim_get_mode().mode:sub(1, 1) == 'i'
end

---These have first claim to the screen and to the key.
---@return boolean
local function is_suppressed()
  return ghost_text.is_shown() or vim.fn.pumvisible() == 1 or vim.snippet.active()
end

local function cancel()
  if asking and asking.id and not asking.client:is_stopped() then
    asking.client:cancel_request(asking.id)
  end
  asking = nil
end

---@type fun(request: tenon.NextEditRequest)
local send

local function update()
  scheduled = false
  if asking and asking.due and not is_suppressed() and not suggest.is_asking() then
    send(asking)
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

---Later, since an `expr` mapping or a buffer's listener may not touch windows.
local function update_soon()
  if not scheduled then
    scheduled = true
    vim.schedule(update)
  end
end

local function drop()
  cancel()
  if current then
    current.offer.ended, current = true, nil
    update_soon()
  end
end

---@param request tenon.NextEditRequest
---@param edits tenon.NextEdit[]
local function take(request, edits)
  local offer = vim.iter(edits):map(offers.from):next()
  if offer then
    current = { offer = offer, request = request }
    offers.end_with(offer, offer.buf, update_soon)
    offers.end_with(offer, request.buf, update_soon)
    update_soon()
  elseif request.cause == 'key' then
    vim.notify('Tenon: no next edit.')
  end
end

function send(request)
  request.due = false
  local client, uri = server.client(), api.nvim_get_current_buf() == request.buf and documents.uri(0)
  if not (client and uri) then
    return cancel()
  end
  documents.flush()
  local version, line, column = documents.version(request.buf), unpack(api.nvim_win_get_cursor(0))
  ---@diagnostic disable-next-line: param-type-mismatch
  local _, id = client:request('tenon/nextEdit', {
    textDocument = { uri = uri },
    position = { line = line - 1, character = column },
    automatic = request.cause == 'edit',
  }, function(err, result)
    if asking ~= request then
      return
    end
    asking = nil
    if err and request.cause == 'key' then
      vim.notify('Tenon: ' .. err.message, vim.log.levels.WARN)
    elseif result and documents.version(request.buf) == version then
      take(request, result.edits)
    end
  end, request.buf)
  request.client, request.id = client, id
end

---@param cause 'edit'|'key'|'acceptance'
---@param pause integer Milliseconds.
local function ask(cause, pause)
  drop()
  local request = { buf = api.nvim_get_current_buf(), cause = cause }
  asking = request
  vim.defer_fn(function()
    if asking == request then
      request.due = true
      update()
    end
  end, pause)
end

local function text_changed()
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
    seen = nil -- Here Tab is for indenting, so the request waits for the end of Insert mode.
  end
end

---@param event { match: string }
local function mode_changed(event)
  if api.nvim_get_mode().mode == 'n' and not seen then
    text_changed()
  elseif asking and asking.cause == 'edit' and not asking.id and event.match == 'i:n' then
    ask('edit', NORMAL_PAUSE_MS)
  end
end

local function buffer_entered()
  note_text()
  local buf = api.nvim_get_current_buf()
  if not (current and (buf == current.offer.buf or buf == current.request.buf)) then
    drop()
  end
end

---A save makes a new version, for which the answer on its way would not hold.
local function saved()
  if asking and asking.id then
    ask(asking.cause, NORMAL_PAUSE_MS)
  end
end

function M.setup()
  local group = api.nvim_create_augroup('tenon.next_edit', {})
  ---@param names string|string[]
  ---@param react fun(event: table)
  local function on(names, react)
    api.nvim_create_autocmd(names, { group = group, callback = react })
  end
  local function refresh()
    if current or asking then
      update_soon()
    end
  end
  on({ 'TextChanged', 'TextChangedI', 'TextChangedP' }, text_changed)
  on('InsertCharPre', drop)
  on('ModeChanged', mode_changed)
  on({ 'BufEnter', 'BufReadPost' }, buffer_entered)
  on('BufWritePost', saved)
  -- stylua: ignore
  on({
    'CompleteChanged', 'CompleteDone', 'CursorMoved', 'CursorMovedI', 'ModeChanged', 'WinEnter', 'WinScrolled',
  }, refresh)
  suggest.watch(function()
    if not suggest.is_enabled() and (asking or current and current.request or {}).cause == 'edit' then
      drop()
    end
    refresh()
  end)
  events.listen(function(event)
    if event.type == 'server_stopped' then
      drop()
    end
  end)
  note_text()
end

---Says that this buffer's last change was the agent's, which asks for nothing.
---@param buf integer
function M.ignore_change(buf)
  if buf == api.nvim_get_current_buf() then
    note_text()
  end
end

---Asks now, even if suggestions are off.
function M.trigger()
  if not documents.uri(0) then
    vim.notify('Tenon: the next edit is for a file.', vim.log.levels.WARN)
  elseif server.client() then
    note_text()
    suggest.dismiss()
    ask('key', 0)
  elseif server.ensure() then
    vim.notify('Tenon: starting. Make an edit, then ask again.')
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
  local made, problem = pcall(patch.replace, offer.buf, offer.row, offer.old, offer.new)
  if not made then
    drop()
    return vim.notify('Tenon: ' .. problem, vim.log.levels.WARN)
  end
  api.nvim_win_set_cursor(0, { offers.end_of_new(offer) })
  note_text()
  ask(cause == 'edit' and 'edit' or 'acceptance', 0)
end

---Goes to the offer, or makes it if the cursor is there.
function M.step()
  if not (current and is_visible()) then
    return
  end
  local offer, line = current.offer, vim.fn.line('.')
  local first, last = offers.lines(offer)
  local is_there = api.nvim_get_current_buf() == offer.buf and first <= line and line <= last
  -- An offer that is taller than the window never comes wholly into sight.
  if is_there and (current.visited or view.is_on_screen()) then
    apply(offer, current.request.cause)
  else
    current.visited = true
    view.go_to(offer)
  end
  update()
end

---Goes to the offer, or makes it if the cursor is there. It may be used in an `expr` mapping.
---@return boolean acted False if no offer is on show.
function M.accept()
  local mode = api.nvim_get_mode().mode
  if not (mode:find('^ni?I?$') or mode:find('^ic?$')) or not is_visible() then
    return false
  end
  -- Through the typeahead: an `expr` mapping may not edit, and later keys must come after it.
  local keys = "<Cmd>lua require('tenon.next_edit').step()<CR>"
  if is_inserting() then
    -- Insert mode has to begin anew at another place, and ghost text there would take the next key.
    keys = '<C-\\><C-o>' .. keys .. "<Cmd>lua require('tenon.suggest').dismiss()<CR>"
  end
  api.nvim_feedkeys(vim.keycode(keys), 'in', false)
  return true
end

function M.accept_or_trigger()
  if not M.accept() then
    M.trigger()
  end
end

---The server does not offer that edit again.
---@return boolean dismissed False if no offer is on show.
function M.dismiss()
  local id = current and is_visible() and current.offer.id
  if id then
    documents.notify('tenon/dismissEdit', { id = id })
    drop()
  else
    cancel()
  end
  return type(id) == 'string'
end

return M
