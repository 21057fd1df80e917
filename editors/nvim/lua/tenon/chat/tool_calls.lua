-- Draws tool calls. Those that run stay at the end of the panel's body, in any number, and each that ends
-- takes its place above them.
local diffs = require('tenon.chat.diffs')
local panel_buffer = require('tenon.chat.panel_buffer')

local M = {}

local LIVE_LINES = 200

---@class tenon.Call
---@field title string
---@field subagent? string The task that does its work.
---@field output string[] The last lines. The very last may be unfinished.
---@field row integer

---@type tenon.Call[]
local running = {}
---@type table<string, tenon.Call> By id, until they finish, which after a crash is in the next turn.
local unfinished = {}

---@param call tenon.Call
---@return string
local function latest_step(call)
  return '  ' .. (call.output[#call.output - 1] or 'Starting')
end

---@param call tenon.Call
---@param with_output boolean
local function write(call, with_output)
  panel_buffer.end_line()
  call.row = panel_buffer.end_row()
  panel_buffer.line('• ' .. call.title, 'TenonTool')
  if call.subagent then
    panel_buffer.link(call.row, function()
      require('tenon.task').open(call.subagent)
    end)
  end
  if with_output then
    panel_buffer.append(
      call.subagent and latest_step(call) .. '\n' or table.concat(call.output, '\n'),
      'TenonDim'
    )
  end
end

---Takes the running calls off the page, and puts them back below what `draw` writes.
---@param draw fun()
function M.above(draw)
  if running[1] then
    panel_buffer.end_line()
    panel_buffer.remove(running[1].row, panel_buffer.end_row())
  end
  draw()
  for _, call in ipairs(running) do
    write(call, true)
  end
end

---@return boolean
function M.are_running()
  return running[1] ~= nil
end

---Leaves them on the page as they are.
function M.abandon()
  running = {}
end

function M.reset()
  running, unfinished = {}, {}
end

---@param event tenon.Event
function M.start(event)
  local call = { title = event.title, output = { '' }, row = 0 }
  call.subagent = type(event.subagent) == 'string' and event.subagent ~= '' and event.subagent or nil
  unfinished[event.id] = call
  table.insert(running, call)
  write(call, true)
end

---@param event tenon.Event
function M.add_output(event)
  local call = unfinished[event.id]
  if not vim.list_contains(running, call) then
    return
  end
  local lines = vim.split(event.text, '\n', { plain = true })
  local piece = table.concat(lines, '\n', math.max(#lines - LIVE_LINES, 1))
  lines[1] = table.remove(call.output) .. lines[1]
  vim.list_extend(call.output, lines)
  call.output = vim.list_slice(call.output, math.max(#call.output - LIVE_LINES, 1))
  if call.subagent then
    panel_buffer.rewrite(call.row + 1, latest_step(call), 'TenonDim')
  elseif call == running[#running] then
    panel_buffer.append(piece, 'TenonDim')
    panel_buffer.remove(call.row + 1, panel_buffer.end_row() - LIVE_LINES)
  else
    M.above(function() end)
  end
end

---An exit code comes first, since a fold cuts a long command off.
---@param call tenon.Call
---@param event tenon.Event
---@return string heading, string highlight
local function verdict(call, event)
  local parts, ok = { call.title, event.summary ~= '' and event.summary or nil }, event.ok
  if type(event.exitCode) == 'number' and event.exitCode ~= 0 then
    local code = 'exit code ' .. event.exitCode
    parts, ok = { code, call.title, parts[2] ~= code and parts[2] or nil }, false
  end
  return (ok and '✓ ' or '✗ ') .. table.concat(parts, ' · '), ok and 'TenonTool' or 'TenonWarning'
end

---@param call tenon.Call The last on the page.
---@param event tenon.Event
local function conclude(call, event)
  panel_buffer.end_line()
  panel_buffer.rewrite(call.row, verdict(call, event))
  if event.output ~= '' and panel_buffer.end_row() == call.row + 1 then
    panel_buffer.line(event.output:gsub('%s+$', ''), 'TenonDim')
  end
  for _, row in ipairs(diffs.rows(event.diff)) do
    panel_buffer.line(row[1], row[2])
  end
  panel_buffer.fold(call.row, panel_buffer.end_row() - 1)
end

---@param event tenon.Event
function M.finish(event)
  local call = unfinished[event.id] or { title = '', output = { '' }, row = 0 }
  unfinished[event.id] = nil
  if #running == 1 and running[1] == call and not call.subagent then -- The user may be reading its output.
    running = {}
    return conclude(call, event)
  end
  M.above(function()
    running = vim.tbl_filter(function(other)
      return other ~= call
    end, running)
    write(call, not call.subagent)
    conclude(call, event)
  end)
end

return M
