-- Answers `tenon/navigate` and `tenon/rename` through the user's own language servers.
local async = require('tenon.core.async')
local language_servers = require('tenon.intelligence.language_servers')

local M = {}

local START_MS = 5000 -- The server waits 30 seconds in all.
local REGISTER_MS = 500
local ANSWER_MS = 12000

---@class tenon.Answer
---@field client vim.lsp.Client
---@field result? any
---@field problem? string
---@field request_id? integer Set until the answer has come.

---@param buf integer
---@param position lsp.Position In UTF-16.
---@param encoding 'utf-8'|'utf-16'|'utf-32'
---@return lsp.Position
local function convert_position(buf, position, encoding)
  local line = vim.api.nvim_buf_get_lines(buf, position.line, position.line + 1, false)[1] or ''
  local byte = vim.str_byteindex(line, 'utf-16', position.character, false)
  return { line = position.line, character = vim.str_utfindex(line, encoding, byte, false) }
end

---@async
---@param uri string
---@param method string
---@return integer? buf Nil if no server offers the method for this file.
local function open_for(uri, method)
  local buf = language_servers.open(uri, START_MS)
  local function is_offered() -- A server may register a method just after it starts.
    return buf and #language_servers.of(buf, method) > 0
  end
  if buf and async.wait(REGISTER_MS, is_offered) then
    return buf
  end
end

---Ask every server that can answer, all at once.
---@async
---@param buf integer
---@param method vim.lsp.protocol.Method.ClientToServer.Request
---@param position lsp.Position In UTF-16.
---@param more table Further parameters.
---@return tenon.Answer[]
local function ask(buf, method, position, more)
  local answers = {}
  for _, client in ipairs(language_servers.of(buf, method)) do
    local answer = { client = client, problem = 'no answer in time' }
    local params = vim.tbl_extend('error', more, {
      textDocument = { uri = vim.uri_from_bufnr(buf) },
      position = convert_position(buf, position, client.offset_encoding),
    })
    local _, id = client:request(method, params, function(err, result)
      answer.result = result
      answer.problem = err and err.message
      answer.request_id = nil
    end, buf)
    answer.request_id = id
    table.insert(answers, answer)
  end
  async.wait(ANSWER_MS, function()
    return vim.iter(answers):all(function(answer)
      return not answer.request_id or answer.client:is_stopped()
    end)
  end)
  for _, answer in ipairs(answers) do
    if answer.request_id then
      answer.client:cancel_request(answer.request_id)
    end
  end
  return answers
end

---@param answers tenon.Answer[]
local function raise_first_problem(answers)
  for _, answer in ipairs(answers) do
    if answer.problem then
      error(('%s: %s'):format(answer.client.name, answer.problem), 0)
    end
  end
end

---@async
---@param params { kind: 'definition'|'references', uri: string, position: lsp.Position }
---@return { locations: { uri: string, line: integer }[] }?
function M.navigate(params)
  local method = 'textDocument/' .. params.kind
  local buf = open_for(params.uri, method)
  if not buf then
    return nil
  end
  local more = params.kind == 'references' and { context = { includeDeclaration = true } } or {}
  local answers = ask(buf, method, params.position, more)
  local locations = {}
  for _, answer in ipairs(answers) do
    local found = answer.result or {}
    for _, location in ipairs(vim.islist(found) and found or { found }) do
      local range = location.targetSelectionRange or location.range
      table.insert(locations, { uri = location.targetUri or location.uri, line = range.start.line })
    end
  end
  if #locations == 0 then
    raise_first_problem(answers)
  end
  return { locations = locations }
end

---@param edit lsp.WorkspaceEdit
---@return table<string, lsp.TextEdit[]>
local function edits_by_uri(edit)
  if not edit.documentChanges then
    return edit.changes or {}
  end
  local changes = {}
  for _, change in ipairs(edit.documentChanges) do
    if change.kind then
      error(('the rename would also %s a file'):format(change.kind), 0)
    end
    local uri = change.textDocument.uri
    changes[uri] = vim.list_extend(changes[uri] or {}, change.edits)
  end
  return changes
end

---Some servers refuse only here, and would go on to rename just the uses of a library's name.
---@async
---@param buf integer
---@param position lsp.Position
local function check_renamable(buf, position)
  local answers = ask(buf, 'textDocument/prepareRename', position, {})
  local agreed = vim.iter(answers):any(function(answer)
    return answer.result ~= nil
  end)
  if not agreed and #answers == #language_servers.of(buf, 'textDocument/rename') then
    raise_first_problem(answers)
    error('this symbol cannot be renamed', 0)
  end
end

---Return a rename's edits without applying them, since the server has them reviewed.
---@async
---@param params { uri: string, position: lsp.Position, newName: string }
---@return { encoding: string, changes: table<string, lsp.TextEdit[]> }?
function M.rename(params)
  local buf = open_for(params.uri, 'textDocument/rename')
  if not buf then
    return nil
  end
  check_renamable(buf, params.position)
  local answers = ask(buf, 'textDocument/rename', params.position, { newName = params.newName })
  for _, answer in ipairs(answers) do
    local changes = edits_by_uri(answer.result or {})
    if next(changes) then
      return { encoding = answer.client.offset_encoding, changes = changes }
    end
  end
  raise_first_problem(answers)
  return { encoding = 'utf-16', changes = vim.empty_dict() }
end

return M
