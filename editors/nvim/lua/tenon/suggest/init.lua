-- Suggestions at the cursor: when to ask for one, and the keys' actions.
-- Only `accept`, `accept_word`, `accept_line` and `dismiss` are public.
--
-- vim.lsp.inline_completion would show and accept a late answer for older text, and cannot accept a part.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local ghost_text = require('tenon.suggest.ghost_text')
local server = require('tenon.server')

local api = vim.api

local M = {}

local DEBOUNCE_MS = 40 -- The server waits a little more before it asks a model.
local INVOKED, AUTOMATIC = 1, 2

---@type boolean? The user's choice since Neovim started, which wins over the settings.
local chosen
local configured = false
---@type { spot: tenon.InsertPosition, client?: vim.lsp.Client, id?: integer }? The request that is due or on its way.
local asking
---@type tenon.InsertPosition? Where the cursor was at the last look.
local last
---@type fun()[]
local watchers = {}

local function notify_watchers()
  for _, watcher in ipairs(watchers) do
    watcher()
  end
end

---@return boolean
local function is_supported()
  local supported = vim.fn.has('nvim-0.12') == 1
  if not supported then
    vim.notify('Tenon: suggestions need Neovim 0.12 or newer.', vim.log.levels.WARN)
  end
  return supported
end

local function cancel()
  if asking and asking.id and not asking.client:is_stopped() then
    asking.client:cancel_request(asking.id)
  end
  asking = nil
end

---@param request table
---@return boolean
local function is_wanted(request)
  return asking == request and vim.deep_equal(request.spot, ghost_text.position())
end

---@param request table
---@param client vim.lsp.Client
---@param kind integer
local function send(request, client, kind)
  local spot = request.spot
  local uri = is_wanted(request) and documents.uri(spot.buf)
  if not uri then
    return
  end
  local _, id = client:request('textDocument/inlineCompletion', {
    textDocument = { uri = uri },
    position = { line = spot.row, character = #spot.before },
    context = { triggerKind = kind },
  }, function(_, result)
    request.id = nil
    if not is_wanted(request) then
      return
    end
    asking = nil
    local text = vim.tbl_get(result or {}, 'items', 1, 'insertText')
    if text then
      ghost_text.show(spot, text)
    elseif kind == INVOKED then
      vim.notify('Tenon: no suggestion here.')
    end
    notify_watchers()
  end, spot.buf)
  request.client, request.id = client, id
end

---@param spot tenon.InsertPosition
local function ask_soon(spot)
  local request = { spot = spot }
  asking = request
  vim.defer_fn(function()
    local client = server.client()
    if client and M.is_enabled() then
      send(request, client, AUTOMATIC)
    elseif asking == request then
      asking = nil
      notify_watchers()
    end
  end, DEBOUNCE_MS)
end

---Typing, or entering Insert mode, asks. Merely moving the cursor does not.
local function look()
  local spot, previous = ghost_text.position(), last
  if vim.deep_equal(spot, previous) then
    return
  end
  last = spot
  cancel()
  if not ghost_text.follow() and spot and (not previous or previous.tick ~= spot.tick) then
    ask_soon(spot)
  end
end

local function restart()
  if not asking then
    last = nil
    look()
  end
end

---The settings may be in a file, which only the server reads.
local function fetch_setting()
  local client, uri = server.client(), documents.uri(api.nvim_get_current_buf())
  if not client or chosen ~= nil then
    return
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('tenon/status', uri and { uri = uri } or server.folder_params(), function(_, status)
    local was = configured
    configured = status ~= nil and status.suggest
    if configured and not was then
      cancel()
      restart()
    end
    notify_watchers()
  end)
end

---@return boolean enabled Whether suggestions come as the user types.
function M.is_enabled()
  if chosen == nil then
    return configured
  end
  return chosen
end

---@return boolean asking Whether a suggestion may be about to show.
function M.is_asking()
  return asking ~= nil
end

---@param watcher fun() Called after an answer, a dismissal, or a change of the setting.
function M.watch(watcher)
  table.insert(watchers, watcher)
end

function M.setup()
  if vim.fn.has('nvim-0.12') == 0 then
    return
  end
  local group = api.nvim_create_augroup('tenon.suggest', {})
  -- ModeChanged, since CTRL-C fires no InsertLeave.
  api.nvim_create_autocmd(
    { 'ModeChanged', 'BufEnter', 'CursorMovedI', 'TextChangedI', 'TextChangedP' },
    { group = group, callback = look }
  )
  -- Without a listener for this, Neovim runs an `expr` mapping before it inserts the keys typed just ahead.
  api.nvim_create_autocmd('InsertCharPre', { group = group, callback = cancel })
  api.nvim_create_autocmd('InsertEnter', { group = group, callback = fetch_setting })
  events.listen(function(event)
    local client = event.type == 'server_started' and server.client()
    if client then
      vim.lsp.inline_completion.enable(false, { client_id = client.id }) -- It would draw each one again.
      fetch_setting()
    end
  end)
end

---Turns suggestions as you type on or off, until Neovim exits.
---@param on boolean
function M.enable(on)
  if not is_supported() then
    return
  end
  chosen = on
  server.configure({ suggest = { enabled = chosen } })
  M.dismiss()
  if chosen then
    server.ensure(function()
      cancel()
      restart()
    end)
  end
end

function M.toggle()
  ---@param was boolean
  local function flip(was)
    M.enable(not was)
    vim.notify('Tenon: suggestions are ' .. (was and 'off.' or 'on.'))
  end
  if chosen ~= nil then
    flip(chosen)
  elseif is_supported() then
    server.request('tenon/status', server.folder_params(), function(status)
      flip(status.suggest)
    end)
  end
end

---Asks for one suggestion, even if they are off. For Insert mode.
function M.trigger()
  if not is_supported() then
    return
  end
  local spot = ghost_text.position()
  if not spot then
    return vim.notify('Tenon: suggestions are for Insert mode, in a file.', vim.log.levels.WARN)
  end
  cancel()
  local request = { spot = spot }
  asking, last = request, spot
  server.ensure(vim.schedule_wrap(function(client)
    send(request, client, INVOKED)
  end))
end

---@return boolean accepted False if there is no suggestion. Like the two below, it may be used in an `expr` mapping.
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
  cancel()
  last = ghost_text.position()
  local cleared = ghost_text.clear()
  notify_watchers()
  return cleared
end

return M
