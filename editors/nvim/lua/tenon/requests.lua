-- Answers the server's requests, as docs/reference/protocol.md describes them.
local completion = require('tenon.buffer.completion_guard')
local diagnostics = require('tenon.intelligence.diagnostics')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local files = require('tenon.buffer.files')
local next_edit = require('tenon.next_edit')
local patch = require('tenon.buffer.patch')
local rebase = require('tenon.buffer.rebase')
local symbols = require('tenon.intelligence.symbols')
local text = require('tenon.buffer.text')

---@alias tenon.EditParams { uri: string, version?: integer, sha256: string, edits: lsp.TextEdit[] }

---@param buf integer
---@param now string The buffer's text.
---@param params tenon.EditParams
---@return lsp.TextEdit[]? edits For that text. None if the server has to merge again.
local function edits_for_current_text(buf, now, params)
  if vim.fn.sha256(now) == params.sha256 then
    return params.edits
  end
  local base = params.version and documents.sent_text(buf, params.version)
  -- A clean buffer is about to be saved, and the server has not compared this text with the disk.
  if base and vim.fn.sha256(base) == params.sha256 and not files.is_outdated(buf) then
    return rebase.onto(params.edits, base, now)
  end
end

---@async
---@param params tenon.EditParams
---@return { applied: boolean }
local function apply_edit(params)
  local buf = completion.await_end(documents.buffer(params.uri)) and documents.buffer(params.uri)
  if not buf then
    return { applied = false }
  end
  local old, options = text.of(buf), vim.bo[buf]
  local edits = edits_for_current_text(buf, old, params)
  if not edits then
    documents.mark_stale(buf)
    return { applied = false }
  end
  if options.readonly or not options.modifiable then
    error('the buffer is read-only. Ask the user to make it writable.', 0)
  end
  local was_clean = not options.modified
  patch.apply(buf, text.edited(old, edits))
  if was_clean and vim.api.nvim_buf_get_name(buf) ~= '' then
    local saved, problem = pcall(files.save_exactly, buf)
    if not saved then
      events.warn(('%s was edited but not saved: %s'):format(vim.fn.bufname(buf), problem))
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
    local buf = completion.await_end(documents.buffer(uri)) and documents.buffer(uri)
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

---Each reply follows the changes that its request made.
---@param work fun(params: any): any
---@return lsp.Handler
local function handler(work)
  return function(_, params)
    local ok, result = pcall(work, params)
    documents.flush()
    if not ok then
      return nil, { code = vim.lsp.protocol.ErrorCodes.InternalError, message = tostring(result) }
    end
    return result or vim.NIL
  end
end

return {
  ['tenon/sync'] = handler(documents.verify),
  ['tenon/applyEdit'] = handler(apply_edit),
  ['tenon/reload'] = handler(reload),
  ['tenon/move'] = handler(move),
  ['tenon/diagnose'] = handler(diagnostics.diagnose),
  ['tenon/navigate'] = handler(symbols.navigate),
  ['tenon/rename'] = handler(symbols.rename),
}
