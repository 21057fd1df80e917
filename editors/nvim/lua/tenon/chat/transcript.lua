-- Writes a task's events into the panel's body.
local tool_calls = require('tenon.chat.tool_calls')
local markdown = require('tenon.chat.markdown')
local panel_buffer = require('tenon.chat.panel_buffer')
local task = require('tenon.task')

local M = {}

local ENDINGS = {
  cancelled = 'Cancelled.',
  interrupted = 'This turn was interrupted. A message goes on with it.',
  elsewhere = 'This turn is running in another Tenon.',
}

---@type { kind: 'text'|'thinking', row: integer }? What the pen is in the middle of.
local block
---@type tenon.Event[] The messages that the footer shows until the model gets them.
local queued = {}
---@type { first: integer, last: integer }? The newest todo list.
local todos
local step_row, usage = 0, ''

local function close_block()
  if block and block.kind == 'text' then
    markdown.finish()
    panel_buffer.gap()
  elseif block then
    panel_buffer.end_line()
    panel_buffer.fold(block.row, panel_buffer.end_row() - 1)
  end
  block = nil
end

---@param kind 'text'|'thinking'
---@param heading? string
local function enter_block(kind, heading)
  if not block or block.kind ~= kind then
    close_block()
    if not heading then
      panel_buffer.gap()
    end
    block = { kind = kind, row = panel_buffer.end_row() }
    if heading then
      panel_buffer.line('• ' .. heading, 'TenonTool')
    end
  end
end

---Writes what a retry must not take back.
---@param text string
---@param highlight? string
local function say(text, highlight)
  close_block()
  panel_buffer.line(text, highlight)
  step_row = panel_buffer.end_row()
end

---@param text string
---@param attachments? string[]
local function quote(text, attachments)
  close_block()
  panel_buffer.gap()
  say('> ' .. vim.trim(text):gsub('\n', '\n> '), 'TenonUser')
  if attachments and #attachments > 0 then
    say('  Attached: ' .. table.concat(attachments, ', '), 'TenonDim')
  end
  panel_buffer.gap()
  step_row = panel_buffer.end_row()
end

---@type table<string, fun(event: tenon.Event)>
local draw = {}

function draw.reset()
  close_block()
  panel_buffer.remove(0, panel_buffer.end_row())
  tool_calls.reset()
  queued, todos, step_row, usage, markdown.table_width = {}, nil, 0, '', nil
end

function draw.turn_started(event)
  usage = ''
  quote(event.prompt, event.attachments)
end

function draw.step_started()
  close_block()
  step_row = panel_buffer.end_row()
end

function draw.text(event)
  local continuing = block and block.kind == 'text'
  local text = continuing and event.text or event.text:gsub('^%s*\n', '')
  if continuing or text:find('%S') then
    enter_block('text')
    markdown.append(text)
  end
end

function draw.thinking(event)
  enter_block('thinking', 'Thinking')
  panel_buffer.append(event.text, 'TenonDim')
end

function draw.retrying(event)
  close_block()
  panel_buffer.remove(step_row, panel_buffer.end_row())
  say(('Trying again in %d s: %s'):format(math.ceil(event.seconds), event.reason), 'TenonWarning')
end

function draw.background(event)
  local form = event.running and 'Background command %d runs: %s' or 'Background command %d has ended: %s'
  if not (event.running and tool_calls.are_running()) then -- The call's own line tells of the start.
    say(form:format(event.id, event.command), 'TenonDim')
  end
end

function draw.question_asked(event)
  close_block()
  panel_buffer.gap()
  say(event.question, 'TenonQuestion')
end

function draw.question_settled(event)
  if type(event.answer) == 'string' then
    quote(event.answer)
  end
end

function draw.todos(event)
  close_block()
  if todos then
    panel_buffer.fold(todos.first, todos.last)
  end
  local first = panel_buffer.end_row()
  say('• Todo list', 'TenonTool')
  for _, todo in ipairs(event.items) do
    local line = ('%s[%s] %s'):format(('  '):rep(todo.depth + 1), todo.done and 'x' or ' ', todo.text)
    say(line, todo.done and 'TenonDim' or nil)
  end
  todos = { first = first, last = panel_buffer.end_row() - 1 }
end

function draw.notice(event)
  say(event.text, event.level == 'warning' and 'TenonWarning' or 'TenonDim')
end

function draw.turn_ended(event)
  close_block()
  if (event.error or '') ~= '' then
    say(event.error, 'TenonError')
  elseif ENDINGS[event.outcome] then
    say(ENDINGS[event.outcome], 'TenonWarning')
  end
  if (event.text or '') ~= '' then
    say(event.text, #event.refused > 0 and 'TenonWarning' or 'TenonDim')
  end
  if usage ~= '' then
    say(usage, 'TenonDim')
  end
end

draw.server_stopped = close_block

---@param message tenon.Event
---@return boolean
local function is_queued(message)
  return vim.iter(vim.tbl_get(task.state() or {}, 'queued') or {}):any(function(one)
    return one.id == message.queued
  end)
end

local function place_delivered()
  while queued[1] and not is_queued(queued[1]) do
    local message = table.remove(queued, 1)
    tool_calls.above(function()
      quote(message.text, message.attachments)
    end)
  end
end

local TOOL_EVENTS =
  { tool_started = tool_calls.start, tool_output = tool_calls.add_output, tool_finished = tool_calls.finish }
local ENDS_CALLS =
  { 'reset', 'turn_started', 'step_started', 'text', 'thinking', 'turn_ended', 'server_stopped' }

---@param event tenon.Event
function M.draw(event)
  local kind = event.type
  if vim.list_contains(ENDS_CALLS, kind) then
    tool_calls.abandon()
  end
  if kind == 'usage' then
    usage = event.text
  elseif kind == 'user_said' then
    table.insert(queued, event)
  elseif TOOL_EVENTS[kind] then
    close_block()
    TOOL_EVENTS[kind](event)
  elseif draw[kind] then
    tool_calls.above(function()
      draw[kind](event)
    end)
  end
  if kind == 'user_said' or kind == 'changed' then
    place_delivered()
  end
end

return M
