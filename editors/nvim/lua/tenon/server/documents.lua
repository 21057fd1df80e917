-- Keeps the server's copy of the buffers, and its view of the editor, current.
--
-- Texts are sent from here, not by vim.lsp, which reports an empty file as a newline, and misses
-- a rename and a change of 'fileformat' or 'endofline'.
local line_changes = require('tenon.server.line_changes')
local text = require('tenon.buffer.text')
local text_history = require('tenon.server.text_history')

local api = vim.api

local M = {}

local DEBOUNCE_MS = 100
local MOST_VERIFIED_BYTES = 100 * 1024
M.MOST_BYTES = 20 * 1024 * 1024

---@class tenon.Document What the server was last sent.
---@field uri string
---@field tick? integer None if the server's text is in doubt.
---@field layout tenon.Layout
---@field sent tenon.TextHistory
---@field watch tenon.LineWatch
---@field sent_in_parts? boolean Sent line by line since it was last compared as a whole.

---@type vim.lsp.Client?
local client
---@type table<integer, tenon.Document>
local documents = {}
local version, scheduled, last_state = 0, false, nil
---@type integer? The window in which the user last was in a file.
local file_window

---@param buf integer
local function forget(buf)
  if documents[buf] then
    documents[buf].watch.ended = true
  end
  documents[buf] = nil
end

---@param to vim.lsp.Client
---@param buf integer
local function close(to, buf)
  to:notify('textDocument/didClose', { textDocument = { uri = documents[buf].uri } })
  forget(buf)
end

---@param to vim.lsp.Client
---@param document tenon.Document
---@param change lsp.TextDocumentContentChangeEvent
local function send_change(to, document, change)
  text_history.add(document.sent, version, change)
  to:notify('textDocument/didChange', {
    textDocument = { uri = document.uri, version = version },
    contentChanges = { change },
  })
end

---@param to vim.lsp.Client
---@param buf integer
---@param uri string
local function send_whole(to, buf, uri)
  local content = text.of(buf)
  local separator = text.separator(content)
  if documents[buf] and documents[buf].sent.separator ~= separator then
    close(to, buf) -- The server settles what ends a line when a document opens.
  end
  local sent = documents[buf] and documents[buf].sent or text_history.begin(version, content, separator)
  if documents[buf] then
    send_change(to, documents[buf], { text = content })
  else
    to:notify('textDocument/didOpen', {
      textDocument = { uri = uri, version = version, languageId = vim.bo[buf].filetype, text = content },
    })
  end
  forget(buf)
  documents[buf] = { uri = uri, layout = text.layout(buf), sent = sent, watch = line_changes.watch(buf) }
end

---@param to vim.lsp.Client
---@param buf integer
---@param uri string
---@return boolean sent
local function send_text(to, buf, uri)
  local known, tick = documents[buf], api.nvim_buf_get_changedtick(buf)
  local trusted = known and known.tick and vim.deep_equal(known.layout, text.layout(buf))
  if trusted and known.tick == tick then
    return false
  end
  version = version + 1
  local change = trusted and line_changes.take(known.watch)
  if change then
    send_change(to, known, change)
    known.sent_in_parts = true
  else
    send_whole(to, buf, uri)
  end
  documents[buf].tick = tick
  return true
end

local function note_window()
  if M.uri(api.nvim_get_current_buf()) then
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
local function current_state(uris)
  local state = { visibleFiles = {}, openTabs = {}, unsaved = {} }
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

---@param buf integer
---@return string? uri Only for an ordinary file, or an unnamed buffer that the user has written in.
function M.uri(buf)
  buf = buf == 0 and api.nvim_get_current_buf() or buf
  local name, options = api.nvim_buf_get_name(buf), vim.bo[buf]
  local bytes = api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf))
  if options.buftype ~= '' or bytes > M.MOST_BYTES then
    return nil
  elseif name == '' then
    return options.buflisted and (options.modified or bytes > 1) and 'untitled:' .. buf or nil
  end
  return not name:find('^%a[%w+.-]+://') and vim.fn.isdirectory(name) == 0 and vim.uri_from_bufnr(buf) or nil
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
---@param of_version integer
---@return string? text What the server was sent then, if that is still known.
function M.sent_text(buf, of_version)
  return text_history.text(documents[buf].sent, of_version)
end

---@param buf integer
---@return integer? version The server's, if the buffer has not changed since.
function M.version(buf)
  local document = api.nvim_buf_is_loaded(buf) and documents[buf]
  return document and document.tick == api.nvim_buf_get_changedtick(buf) and document.sent.version or nil
end

---Makes the next flush send this buffer's text.
---@param buf integer
function M.mark_stale(buf)
  if documents[buf] then
    documents[buf].tick = nil
  end
end

---@param method string One of Tenon's own.
---@param params table
function M.notify(method, params)
  if client and not client:is_stopped() then
    ---@diagnostic disable-next-line: param-type-mismatch
    client:notify(method, params)
  end
end

---Sends all that has changed.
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
      close(client, buf)
    end
  end
  local sent = false
  for buf, uri in vim.spairs(uris) do
    if api.nvim_buf_is_loaded(buf) then
      sent = send_text(client, buf, uri) or sent
      if not vim.lsp.buf_is_attached(buf, client.id) then
        vim.lsp.buf_attach_client(buf, client.id)
      end
    end
  end
  local state = current_state(uris)
  if sent or not vim.deep_equal(state, last_state) then
    last_state = state
    M.notify('tenon/editorState', state)
  end
end

---Before the agent reads: makes the next flush correct a copy that a missed change has led astray.
function M.verify()
  M.flush()
  for buf, document in pairs(documents) do
    if
      document.sent_in_parts
      and api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= MOST_VERIFIED_BYTES
    then
      document.sent_in_parts = false
      if M.sent_text(buf, document.sent.version) ~= text.of(buf) then
        M.mark_stale(buf)
      end
    end
  end
end

local function flush_soon()
  if not scheduled then
    scheduled = true
    vim.defer_fn(function()
      scheduled = false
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

---@param started vim.lsp.Client
function M.follow(started)
  client, documents, last_state = started, {}, nil
  started.server_capabilities.textDocumentSync = { openClose = false, change = 0 }
  flush_before_requests(started)
  local group = api.nvim_create_augroup('tenon.documents', {})
  api.nvim_create_autocmd('WinLeave', { group = group, callback = note_window })
  -- stylua: ignore
  api.nvim_create_autocmd({
    'BufAdd', 'BufDelete', 'BufEnter', 'BufFilePost', 'BufNewFile', 'BufReadPost', 'BufUnload', 'BufWinEnter',
    'FileChangedShellPost', 'TabEnter', 'TextChanged', 'TextChangedI', 'WinClosed', 'WinEnter',
  }, { group = group, callback = flush_soon })
  api.nvim_create_autocmd('BufWritePost', {
    group = group,
    callback = vim.schedule_wrap(function(event)
      M.mark_stale(event.buf) -- At the first save after a rename, vim.lsp sends a text of its own.
      M.flush()
      if documents[event.buf] and not vim.bo[event.buf].modified then
        started:notify('textDocument/didSave', { textDocument = { uri = documents[event.buf].uri } })
      end
    end),
  })
  M.flush()
end

function M.stop()
  client = nil
  vim.iter(vim.tbl_keys(documents)):each(forget)
  api.nvim_create_augroup('tenon.documents', {})
end

return M
