-- Follows which lines of a buffer change, so that a key need not send all of it.
local text = require('tenon.buffer.text')

local api = vim.api

local M = {}

---@class tenon.LineWatch
---@field buf integer
---@field count integer The buffer's lines when the server last had its text.
---@field span? { first: integer, was: integer, now: integer } The changed rows: their start, old and new end.
---@field ended? boolean Changes are no longer followed.

---@param buf integer
---@return tenon.LineWatch
function M.watch(buf)
  local watch = { buf = buf, count = api.nvim_buf_line_count(buf) }
  local function lose()
    watch.ended = true
  end
  api.nvim_buf_attach(buf, false, {
    on_reload = lose,
    on_detach = lose,
    on_lines = function(_, _, _, first, last, new_last)
      local span = watch.span or { first = first, was = last, now = last }
      local beyond = math.max(last - span.now, 0)
      watch.span = {
        first = math.min(span.first, first),
        was = span.was + beyond,
        now = span.now + beyond + new_last - last,
      }
      return watch.ended
    end,
  })
  return watch
end

---@param watch tenon.LineWatch
---@return lsp.TextDocumentContentChangeEvent? change Since the last one. Nil if only the whole text can tell.
function M.take(watch)
  local span = watch.span
  local before = watch.count
  local count = api.nvim_buf_line_count(watch.buf)
  local layout = text.layout(watch.buf)
  watch.span = nil
  watch.count = count
  if not span or watch.ended or before + span.now - span.was ~= count then
    return nil
  elseif math.min(before, count) < 2 or layout.fileformat == 'mac' then -- Positions count newlines.
    return nil
  end
  -- The line before the span may have become the one without an end, or ceased to be. It is sent only then,
  -- since the server would take edits of two neighbouring lines for one.
  local ends_bare = not layout.endofline and span.now == count
  local first = ends_bare and math.max(span.first - 1, 0) or span.first
  local lines = api.nvim_buf_get_lines(watch.buf, first, span.now, true)
  if not ends_bare then
    table.insert(lines, '')
  end
  return {
    range = { start = { line = first, character = 0 }, ['end'] = { line = span.was, character = 0 } },
    text = table.concat(lines, text.ENDINGS[layout.fileformat]),
  }
end

return M
