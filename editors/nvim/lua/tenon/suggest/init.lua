-- Suggestions at the cursor: when to ask for one, and the keys' actions.
-- Only `accept`, `accept_word`, `accept_line` and `dismiss` are public. They may be used in an `expr` mapping.
--
-- vim.lsp.inline_completion would show and accept a late answer for older text, and cannot accept a part.
local autocmds = require('tenon.core.autocmds')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local ghost_text = require('tenon.suggest.ghost_text')
local notify = require('tenon.core.notify')
local server = require('tenon.server')

local M = {}

local DEBOUNCE_MS = 40 -- The server waits a little more before it asks a model.
local TRIGGER = { invoked = 1, automatic = 2 }

---@alias tenon.SuggestRequest { position: tenon.InsertPosition, cancel?: fun() }

---@type boolean? The user's choice since Neovim started, which wins over the settings.
local chosen
local configured = false
---@type tenon.SuggestRequest? The request that is due or on its way.
local pending
---@type tenon.InsertPosition?
local last_position

---@type fun() Called after an answer, a dismissal, or a change of the setting.
M.on_change = function() end

---@return boolean
local function check_version()
  local is_supported = vim.fn.has('nvim-0.12') == 1
  if not is_supported then
    notify.warn('suggestions need Neovim 0.12 or newer.')
  end
  return is_supported
end

local function cancel()
  if pending and pending.cancel then
    pending.cancel()
  end
  pending = nil
end

---@param request tenon.SuggestRequest
---@return boolean
local function is_wanted(request)
  return pending == request and vim.deep_equal(request.position, ghost_text.position())
end

---@param request tenon.SuggestRequest
---@param trigger integer
local function send(request, trigger)
  local function on_answer(_, result)
    if not is_wanted(request) then
      return
    end
    pending = nil
    local text = vim.tbl_get(result or {}, 'items', 1, 'insertText')
    if text then
      ghost_text.show(request.position, text)
    elseif trigger == TRIGGER.invoked then
      notify.info('no suggestion here.')
    end
    M.on_change()
  end
  if is_wanted(request) then
    local params = { context = { triggerKind = trigger } }
    request.cancel = server.request_at_cursor('textDocument/inlineCompletion', params, on_answer)
  end
end

---@param position tenon.InsertPosition
local function ask_soon(position)
  local request = { position = position }
  pending = request
  vim.defer_fn(function()
    if server.client() and M.is_enabled() then
      send(request, TRIGGER.automatic)
    elseif pending == request then
      pending = nil
      M.on_change()
    end
  end, DEBOUNCE_MS)
end

---Ask after typing, or on entering Insert mode. Merely moving the cursor asks for nothing.
local function on_cursor_or_text_changed()
  local position = ghost_text.position()
  if vim.deep_equal(position, last_position) then
    return
  end
  local has_typed = position and (not last_position or last_position.tick ~= position.tick)
  last_position = position
  cancel()
  if not ghost_text.follow_typing() and position and has_typed then
    ask_soon(position)
  end
end

local function restart()
  cancel()
  last_position = nil
  on_cursor_or_text_changed()
end

---The setting may be in a file, which only the server reads.
local function fetch_setting()
  local client = server.client()
  if not client or chosen ~= nil then
    return
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('tenon/status', { uri = documents.uri(0) or server.cwd_uri() }, function(_, status)
    local was_configured = configured
    configured = status ~= nil and status.suggest
    if configured and not was_configured then
      restart()
    end
    M.on_change()
  end)
end

---@return boolean enabled Whether suggestions come as the user types.
function M.is_enabled()
  return chosen or (chosen == nil and configured)
end

---@return boolean pending Whether a suggestion may be about to show.
function M.is_pending()
  return pending ~= nil
end

function M.setup()
  if vim.fn.has('nvim-0.12') == 0 then
    return
  end
  local on = autocmds.group('suggest')
  -- ModeChanged is there because CTRL-C fires no InsertLeave.
  on({ 'ModeChanged', 'BufEnter', 'CursorMovedI', 'TextChangedI', 'TextChangedP' }, on_cursor_or_text_changed)
  -- Without a listener for this, Neovim runs an `expr` mapping before it inserts the keys typed just ahead.
  on('InsertCharPre', cancel)
  on('InsertEnter', fetch_setting)
  events.on('server_started', function(event)
    vim.lsp.inline_completion.enable(false, { client_id = event.client.id }) -- It would draw each one again.
    fetch_setting()
  end)
end

---Turn suggestions as you type on or off, until Neovim exits.
---@param enabled boolean
function M.enable(enabled)
  if not check_version() then
    return
  end
  chosen = enabled
  server.configure({ suggest = { enabled = enabled } })
  M.dismiss()
  if enabled then
    server.ensure(restart)
  end
end

function M.toggle()
  ---@param was_enabled boolean
  local function flip(was_enabled)
    M.enable(not was_enabled)
    notify.info(was_enabled and 'suggestions are off.' or 'suggestions are on.')
  end
  if chosen ~= nil then
    flip(chosen)
  elseif check_version() then
    server.request('tenon/status', { uri = server.cwd_uri() }, function(status)
      flip(status.suggest)
    end)
  end
end

---Ask for one suggestion, even if they are off.
function M.trigger()
  if not check_version() then
    return
  end
  local position = ghost_text.position()
  if not position then
    return notify.warn('suggestions are for Insert mode, in a file.')
  end
  cancel()
  local request = { position = position }
  pending = request
  last_position = position
  server.ensure(vim.schedule_wrap(function()
    send(request, TRIGGER.invoked)
  end))
end

---@return boolean accepted False if there is no suggestion.
function M.accept()
  return ghost_text.accept(string.len)
end

---@return boolean accepted
function M.accept_word()
  return ghost_text.accept(function(text)
    return vim.fn.matchend(text, [=[\v^[[:space:]]*(\k+|(\k@![^[:space:]])+)?]=])
  end)
end

---@return boolean accepted
function M.accept_line()
  return ghost_text.accept(function(text)
    return #text:match('^%s*[^\n]*')
  end)
end

---@return boolean dismissed False if there was no suggestion.
function M.dismiss()
  local was_shown = ghost_text.is_shown()
  cancel()
  last_position = ghost_text.position()
  ghost_text.clear()
  M.on_change()
  return was_shown
end

return M
