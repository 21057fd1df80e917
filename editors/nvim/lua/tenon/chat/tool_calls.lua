-- Draws tool calls. Those that run stay at the end of the panel's body, in any number, and each that ends
-- takes its place above them.
local diffs = require('tenon.chat.diffs')
local panel_buffer = require('tenon.chat.panel_buffer')
local task = require('tenon.task')

local M = {}

local LIVE_LINES = 200

---@class tenon.Call
---@field title string
---@field subagent? string|false The task that does its work.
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
local function write(call)
  panel_buffer.end_line()
  call.row = panel_buffer.end_row()
  panel_buffer.line('• ' .. call.title, 'TenonTool')
  if call.subagent then
    panel_buffer.link(call.row, task.open, call.subagent)
  end
  if not call.subagent then
    panel_buffer.append(table.concat(call.output, '\n'), 'TenonDim')
  elseif vim.list_contains(running, call) then
    panel_buffer.line(latest_step(call), 'TenonDim')
  end
end

---Take the running calls out of the panel, and put them back below what `draw` writes.
---@param draw fun()
function M.above(draw)
  if running[1] then
    panel_buffer.end_line()
    panel_buffer.remove(running[1].row, panel_buffer.end_row())
  end
  draw()
  vim.iter(running):each(write)
end

---@return boolean
function M.are_running()
  return running[1] ~= nil
end

---Leave the running calls in the panel as they are.
function M.abandon()
  running = {}
end

function M.reset()
  running = {}
  unfinished = {}
end

---@param event tenon.Event
function M.start(event)
  local call =
    { title = event.title, subagent = event.subagent ~= '' and event.subagent, output = { '' }, row = 0 }
  unfinished[event.id] = call
  table.insert(running, call)
  write(call)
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
local function heading(call, event)
  local parts = { call.title }
  local has_failed_exit = (event.exitCode or 0) ~= 0
  if has_failed_exit then
    table.insert(parts, 1, 'exit code ' .. event.exitCode)
  end
  if event.summary ~= '' and not (has_failed_exit and event.onlyExitCode) then
    table.insert(parts, event.summary)
  end
  if event.ok and not has_failed_exit then
    return '✓ ' .. table.concat(parts, ' · '), 'TenonTool'
  end
  return '✗ ' .. table.concat(parts, ' · '), 'TenonWarning'
end

---@param call tenon.Call The last in the panel.
---@param event tenon.Event
local function conclude(call, event)
  panel_buffer.end_line()
  panel_buffer.rewrite(call.row, heading(call, event))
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
    write(call)
    conclude(call, event)
  end)
end

return M
