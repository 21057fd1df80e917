-- Answers the server's requests, as docs/reference/protocol.md describes them.
local completion_guard = require('tenon.buffer.completion_guard')
local diagnostics = require('tenon.intelligence.diagnostics')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local files = require('tenon.buffer.files')
local next_edit = require('tenon.next_edit')
local patch = require('tenon.buffer.patch')
local rebase = require('tenon.buffer.rebase')
local server = require('tenon.server')
local symbols = require('tenon.intelligence.symbols')
local text = require('tenon.buffer.text')

---@alias tenon.EditParams { uri: string, version?: integer, sha256: string, edits: lsp.TextEdit[], save?: boolean }

---@async
---@param uri string
---@return integer? buf The file's buffer, once it can be changed.
local function await_buffer(uri)
  if completion_guard.await_end(documents.buffer(uri)) then
    return documents.buffer(uri)
  end
end

---@param buf integer
---@param current string The buffer's text.
---@param params tenon.EditParams
---@return lsp.TextEdit[]? edits Nil if the server has to merge again.
local function edits_for_current_text(buf, current, params)
  if vim.fn.sha256(current) == params.sha256 then
    return params.edits
  end
  local base = params.version and documents.sent_text(buf, params.version)
  -- A clean buffer is about to be saved, and the server has not compared this text with the disk.
  if base and vim.fn.sha256(base) == params.sha256 and not files.is_outdated(buf) then
    return rebase.onto(params.edits, base, current)
  end
end

---@async
---@param params tenon.EditParams
---@return { applied: boolean }
local function apply_edit(params)
  local buf = await_buffer(params.uri)
  if not buf then
    return { applied = false }
  end
  local current = text.of(buf)
  local edits = edits_for_current_text(buf, current, params)
  if not edits then
    documents.mark_stale(buf)
    return { applied = false }
  elseif vim.bo[buf].readonly or not vim.bo[buf].modifiable then
    error('the buffer is read-only. Ask the user to make it writable.', 0)
  end
  local was_clean = not vim.bo[buf].modified
  patch.apply(buf, text.edited(current, edits))
  if was_clean and params.save ~= false and vim.api.nvim_buf_get_name(buf) ~= '' then
    local saved, problem = pcall(files.save_exactly, buf)
    if not saved then
      events.notice(('%s was edited but not saved: %s'):format(vim.fn.bufname(buf), problem))
    end
  end
  next_edit.ignore_change(buf)
  diagnostics.refresh(buf)
  return { applied = true }
end

---@async
---@param params { uris: string[] }
local function reload(params)
  for _, uri in ipairs(params.uris) do
    local buf = await_buffer(uri)
    if buf and not vim.bo[buf].modified then
      files.reload(buf)
      next_edit.ignore_change(buf)
      diagnostics.refresh(buf)
    end
  end
end

---@param params { uri: string, newUri: string }
local function move(params)
  local buf = documents.buffer(params.uri)
  if buf then
    files.rename(buf, vim.uri_to_fname(params.newUri))
  end
end

---@param method string
---@param work fun(params: any): any
local function handle(method, work)
  server.handlers[method] = function(_, params)
    local ok, result = pcall(work, params)
    documents.flush() -- Each reply follows the changes that its request made.
    if not ok then
      return nil, { code = vim.lsp.protocol.ErrorCodes.InternalError, message = tostring(result) }
    end
    return result or vim.NIL
  end
end

handle('tenon/sync', documents.verify)
handle('tenon/applyEdit', apply_edit)
handle('tenon/reload', reload)
handle('tenon/move', move)
handle('tenon/diagnose', diagnostics.diagnose)
handle('tenon/navigate', symbols.navigate)
handle('tenon/rename', symbols.rename)
