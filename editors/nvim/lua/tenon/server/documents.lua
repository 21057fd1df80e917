-- Keeps the server's copy of the buffers, and its view of the editor, current.
--
-- Texts are sent from here, not by vim.lsp, which reports an empty file as a newline, and misses
-- a rename and a change of 'fileformat' or 'endofline'.
local autocmds = require('tenon.core.autocmds')
local line_changes = require('tenon.server.line_changes')
local selection = require('tenon.server.selection')
local text = require('tenon.buffer.text')
local text_history = require('tenon.server.text_history')

local api = vim.api

local M = {}

local DEBOUNCE_MS = 100
local MAX_VERIFIED_BYTES = 100 * 1024
M.MAX_BYTES = 20 * 1024 * 1024

---@class tenon.Document What the server was last sent.
---@field uri string
---@field tick? integer Nil if the server's text is in doubt.
---@field layout tenon.Layout
---@field history tenon.TextHistory
---@field watch tenon.LineWatch
---@field sent_in_parts? boolean Sent line by line since it was last compared as a whole.

---@type vim.lsp.Client?
local client
---@type table<integer, tenon.Document>
local documents = {}
local version = 0
local is_flush_due = false
local last_state
local is_focused = true
---@type integer? The window in which the user last was in a file.
local file_window

---Send the server a notification, if it is running.
---@param method any
---@param params table
function M.notify(method, params)
  if client and not client:is_stopped() then
    client:notify(method, params)
  end
end

---@param buf integer
---@return integer
local function byte_count(buf)
  return api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf))
end

---@param buf integer
local function close(buf)
  M.notify('textDocument/didClose', { textDocument = { uri = documents[buf].uri } })
  documents[buf].watch.ended = true
  documents[buf] = nil
end

---@param document tenon.Document
---@param change lsp.TextDocumentContentChangeEvent
local function send_change(document, change)
  text_history.add(document.history, version, change)
  local identifier = { uri = document.uri, version = version }
  M.notify('textDocument/didChange', { textDocument = identifier, contentChanges = { change } })
end

---@param buf integer
---@param uri string
local function send_whole(buf, uri)
  local content = text.of(buf)
  if documents[buf] and documents[buf].history.separator ~= text.separator(content) then
    close(buf) -- The server settles what ends a line when a document opens.
  end
  local known = documents[buf]
  if known then
    send_change(known, { text = content })
    known.watch.ended = true
  else
    local item = { uri = uri, version = version, languageId = vim.bo[buf].filetype, text = content }
    M.notify('textDocument/didOpen', { textDocument = item })
  end
  local history = known and known.history or text_history.new(version, content)
  documents[buf] =
    { uri = uri, layout = text.layout(buf), history = history, watch = line_changes.watch(buf) }
end

---@param buf integer
---@param uri string
---@return boolean sent
local function send_text(buf, uri)
  local known = documents[buf]
  local tick = api.nvim_buf_get_changedtick(buf)
  local is_trusted = known and known.tick and vim.deep_equal(known.layout, text.layout(buf))
  if is_trusted and known.tick == tick then
    return false
  end
  version = version + 1
  local change = is_trusted and line_changes.take(known.watch)
  if change then
    send_change(known, change)
    known.sent_in_parts = true
  else
    send_whole(buf, uri)
  end
  documents[buf].tick = tick
  return true
end

local function note_window()
  if M.uri(0) then
    file_window = api.nvim_get_current_win()
  end
end

---@return integer[] windows This tab page's. The user's file comes first, also while they are in the panel.
local function windows()
  note_window()
  local all = api.nvim_tabpage_list_wins(0)
  local first = vim.list_contains(all, file_window) and file_window or vim.fn.win_getid(vim.fn.winnr('#'))
  return vim.list_contains(all, first) and { first, unpack(all) } or all
end

---@param uris table<integer, string> By buffer.
---@return table state The parameters of `tenon/editorState`.
local function editor_state(uris)
  local state = { visibleFiles = {}, openTabs = {}, unsaved = {}, focused = is_focused }
  local current_uri = uris[api.nvim_get_current_buf()]
  local range = current_uri and selection.range()
  if range then
    state.selection = { uri = current_uri, range = range }
  end
  for _, win in ipairs(windows()) do
    local uri = uris[api.nvim_win_get_buf(win)]
    if uri and not vim.list_contains(state.visibleFiles, uri) then
      table.insert(state.visibleFiles, uri)
      state.cursor = state.cursor or { uri = uri, line = api.nvim_win_get_cursor(win)[1] - 1 }
    end
  end
  for buf, uri in vim.spairs(uris) do
    if vim.bo[buf].buflisted then
      table.insert(state.openTabs, uri)
    end
    if vim.bo[buf].modified then
      table.insert(state.unsaved, uri)
    end
  end
  return state
end

---Let the server have this buffer even while it is unnamed and empty, as the one that Neovim starts with is.
---@param buf integer
function M.include(buf)
  vim.b[buf].tenon_is_included = true
end

---@param buf integer
---@return string? uri Only for an ordinary file, or an unnamed buffer that the user has written in or included.
function M.uri(buf)
  buf = buf == 0 and api.nvim_get_current_buf() or buf
  local name = api.nvim_buf_get_name(buf)
  if vim.bo[buf].buftype ~= '' or byte_count(buf) > M.MAX_BYTES then
    return nil
  elseif name == '' then
    local is_in_use = vim.bo[buf].modified or byte_count(buf) > 1 or vim.b[buf].tenon_is_included
    return vim.bo[buf].buflisted and is_in_use and 'untitled:' .. buf or nil
  elseif not name:find('^%a[%w+.-]+://') and vim.fn.isdirectory(name) == 0 then
    return vim.uri_from_bufnr(buf)
  end
end

---@param uri string
---@return integer? buf
function M.buffer(uri)
  for buf, document in pairs(documents) do
    if document.uri == uri and api.nvim_buf_is_loaded(buf) then
      return buf
    end
  end
end

---@param buf integer
---@param sent_version integer
---@return string? text What the server was sent then, if that is still known.
function M.sent_text(buf, sent_version)
  return text_history.text(documents[buf].history, sent_version)
end

---@param buf integer
---@return integer? version The server's, if the buffer has not changed since.
function M.version(buf)
  local document = api.nvim_buf_is_loaded(buf) and documents[buf]
  if document and document.tick == api.nvim_buf_get_changedtick(buf) then
    return document.history.version
  end
end

---Make the next flush send this buffer's whole text.
---@param buf integer
function M.mark_stale(buf)
  if documents[buf] then
    documents[buf].tick = nil
  end
end

---Send all that has changed.
function M.flush()
  if not client or client:is_stopped() then
    return
  end
  local uris = {}
  for _, buf in ipairs(api.nvim_list_bufs()) do
    uris[buf] = M.uri(buf)
  end
  for buf, document in pairs(documents) do
    if not api.nvim_buf_is_loaded(buf) or uris[buf] ~= document.uri then
      close(buf)
    end
  end
  local sent = false
  for buf, uri in vim.spairs(uris) do
    if api.nvim_buf_is_loaded(buf) then
      sent = send_text(buf, uri) or sent
      if not vim.lsp.buf_is_attached(buf, client.id) then
        vim.lsp.buf_attach_client(buf, client.id)
      end
    end
  end
  local state = editor_state(uris)
  if sent or not vim.deep_equal(state, last_state) then
    last_state = state
    M.notify('tenon/editorState', state)
  end
end

---Compare the server's copies with the buffers, so that the next flush corrects any that missed a change.
function M.verify()
  M.flush()
  for buf, document in pairs(documents) do
    if document.sent_in_parts and byte_count(buf) <= MAX_VERIFIED_BYTES then
      document.sent_in_parts = false
      if M.sent_text(buf, document.history.version) ~= text.of(buf) then
        M.mark_stale(buf)
      end
    end
  end
end

local function flush_soon()
  if not is_flush_due then
    is_flush_due = true
    vim.defer_fn(function()
      is_flush_due = false
      M.flush()
    end, DEBOUNCE_MS)
  end
end

---Neovim's own requests, such as for code actions, must not overtake the text, and must use its URI.
---@param started vim.lsp.Client
local function flush_before_requests(started)
  local request = started.request
  started.request = function(self, method, params, handler, buf)
    if vim.startswith(method, 'textDocument/') then
      M.flush()
      if params and vim.tbl_get(params, 'textDocument', 'uri') == 'file://' then
        params = vim.tbl_deep_extend('force', params, { textDocument = { uri = M.uri(buf or 0) } })
      end
    end
    return request(self, method, params, handler, buf)
  end
end

---@param event { buf: integer }
local function report_save(event)
  M.mark_stale(event.buf) -- At the first save after a rename, vim.lsp sends a text of its own.
  M.flush()
  if documents[event.buf] and not vim.bo[event.buf].modified then
    M.notify('textDocument/didSave', { textDocument = { uri = documents[event.buf].uri } })
  end
end

---Report a write to a file other than the buffer's own, such as `:1,3w part.txt`. LSP's didSave misses it,
---and the undo of a command that is running would take it for the command's.
---@param event { buf: integer, event: string, match: string }
local function report_other_write(event)
  local path = vim.fn.fnamemodify(event.match, ':p')
  if event.event ~= 'BufWritePost' or path ~= api.nvim_buf_get_name(event.buf) then
    M.notify('workspace/didCreateFiles', { files = { { uri = vim.uri_from_fname(path) } } })
  end
end

---@param started vim.lsp.Client
function M.start(started)
  client = started
  last_state = nil
  started.server_capabilities.textDocumentSync = { openClose = false, change = 0 }
  flush_before_requests(started)
  local on = autocmds.group('documents')
  on('WinLeave', note_window)
  on({ 'BufAdd', 'BufDelete', 'BufFilePost', 'BufNewFile', 'BufReadPost', 'BufUnload' }, flush_soon)
  on({ 'BufEnter', 'BufWinEnter', 'TabEnter', 'WinClosed', 'WinEnter' }, flush_soon)
  on({ 'FileChangedShellPost', 'TextChanged', 'TextChangedI' }, flush_soon)
  on({ 'FocusGained', 'FocusLost' }, function(event)
    is_focused = event.event == 'FocusGained'
    flush_soon()
  end)
  on('BufWritePost', vim.schedule_wrap(report_save))
  on({ 'BufWritePost', 'FileWritePost', 'FileAppendPost' }, report_other_write)
  M.flush()
end

function M.stop()
  client = nil
  vim.iter(vim.tbl_keys(documents)):each(close)
  autocmds.group('documents')
end

return M
