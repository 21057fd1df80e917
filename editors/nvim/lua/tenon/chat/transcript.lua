-- Writes a task's events into the panel's body.
local markdown = require('tenon.chat.markdown')
local panel_buffer = require('tenon.chat.panel_buffer')
local task = require('tenon.task')
local tool_calls = require('tenon.chat.tool_calls')
local trust_card = require('tenon.chat.trust_card')

local M = {}

local ENDINGS = {
  cancelled = 'Cancelled.',
  interrupted = 'This turn was interrupted. A message goes on with it.',
  elsewhere = 'This turn is running in another Tenon.',
}

---@type { kind: 'text'|'thinking', row: integer }? What is being written.
local block
---@type tenon.Event[] The messages that the footer shows until the model gets them.
local queued = {}
---@type { first: integer, last: integer }? The newest todo list.
local todos
---@type integer? The row of the newest receipt that names a check.
local receipt
---@type { row: integer, text: string }[] The replies, as the model wrote them.
local replies = {}
---@type tenon.Event? A trust card that came in the middle of a reply, and waits for its end.
local held_card
---@type tenon.Event[] The notices that came in the middle of a reply. The footer shows them until it ends.
local held_notices = {}
local step_row = 0 -- A retry takes back what is written from this row on.
local usage = ''

---@type table<string, fun(event: tenon.Event)>
local draw = {}

local function finish_block()
  if block and block.kind == 'text' then
    markdown.finish()
    panel_buffer.gap()
  elseif block then
    panel_buffer.end_line()
    panel_buffer.fold(block.row, panel_buffer.end_row() - 1)
  end
  block = nil
end

---End what is being written, and write the notices that have waited for that.
local function close_block()
  finish_block()
  local notices = held_notices
  held_notices = {}
  vim.iter(notices):each(draw.notice)
end

---Write what a retry must not take back.
---@param text string
---@param highlight? string
local function write_line(text, highlight)
  close_block()
  panel_buffer.line(text, highlight)
  step_row = panel_buffer.end_row()
end

---Write a message of Tenon's own, in which backticks mark code.
---@param text string
---@param highlight string
local function write_notice(text, highlight)
  close_block()
  panel_buffer.end_line()
  local first = panel_buffer.end_row()
  write_line(text, highlight)
  for row = first, panel_buffer.end_row() - 1 do
    panel_buffer.highlight_code(row)
  end
end

---@param text string
---@param attachments? string[]
local function write_message(text, attachments)
  close_block()
  panel_buffer.gap()
  write_line('> ' .. vim.trim(text):gsub('\n', '\n> '), 'TenonUser')
  if attachments and #attachments > 0 then
    write_line('  Attached: ' .. table.concat(attachments, ', '), 'TenonDim')
  end
  panel_buffer.gap()
  step_row = panel_buffer.end_row()
end

function draw.reset()
  close_block()
  panel_buffer.remove(0, panel_buffer.end_row())
  tool_calls.reset()
  trust_card.forget()
  held_card = nil
  replies = {}
  queued = {}
  todos = nil
  receipt = nil
  step_row = 0
  usage = ''
  markdown.table_width = nil
end

function draw.turn_started(event)
  usage = ''
  write_message(event.prompt, event.attachments)
end

function draw.step_started()
  close_block()
  step_row = panel_buffer.end_row()
end

function draw.text(event)
  if block and block.kind == 'text' then
    replies[#replies].text = replies[#replies].text .. event.text
    markdown.append(event.text)
  elseif event.text:find('%S') then
    close_block()
    panel_buffer.gap()
    block = { kind = 'text', row = panel_buffer.end_row() }
    table.insert(replies, { row = block.row, text = event.text })
    markdown.append((event.text:gsub('^%s*\n', '')))
  end
end

function draw.thinking(event)
  if not block or block.kind ~= 'thinking' then
    close_block()
    block = { kind = 'thinking', row = panel_buffer.end_row() }
    panel_buffer.line('• Thinking', 'TenonTool')
  end
  panel_buffer.append(event.text, 'TenonDim')
end

function draw.retrying(event)
  finish_block()
  panel_buffer.remove(step_row, panel_buffer.end_row())
  while #replies > 0 and replies[#replies].row >= step_row do
    table.remove(replies)
  end
  write_line(('Trying again in %d s: %s'):format(math.ceil(event.seconds), event.reason), 'TenonWarning')
end

---A notice tells of a background command's end, and the call's own line usually tells of its start.
function draw.background(event)
  if event.running and not tool_calls.are_running() then
    write_line(('Background command %d runs: %s'):format(event.id, event.command), 'TenonDim')
  end
end

function draw.question_asked(event)
  close_block()
  panel_buffer.gap()
  write_line(event.question, 'TenonQuestion')
end

function draw.question_settled(event)
  if event.answer then
    write_message(event.answer)
  end
end

function draw.todos(event)
  close_block()
  if todos then
    panel_buffer.fold(todos.first, todos.last)
  end
  local first = panel_buffer.end_row()
  write_line('• Todo list', 'TenonTool')
  for _, todo in ipairs(event.items) do
    local line = ('%s[%s] %s'):format(('  '):rep(todo.depth + 1), todo.done and 'x' or ' ', todo.text)
    write_line(line, todo.done and 'TenonDim' or nil)
  end
  todos = { first = first, last = panel_buffer.end_row() - 1 }
end

---@param text string Why the receipt no longer holds.
local function mark_stale(text)
  if receipt then
    panel_buffer.rewrite(receipt, '(stale) ' .. panel_buffer.text(receipt), 'TenonDim')
    receipt = nil
  end
  write_line(text, 'TenonWarning')
end

---@param notice tenon.Event
---@return string
local function notice_highlight(notice)
  return notice.level == 'warning' and 'TenonWarning' or 'TenonDim'
end

function draw.notice(event)
  if event.topic == 'untrusted' then
    return -- The trust card says the same, and goes away once the files are trusted.
  elseif block then
    table.insert(held_notices, event)
  elseif event.topic == 'stale_receipt' then
    mark_stale(event.text)
  elseif event.is_verbatim then
    write_line(event.text, 'TenonDim')
  else
    write_notice(event.text, notice_highlight(event))
  end
end

function draw.trust_card(event)
  held_card = event
end

local function place_held_card()
  local card = held_card
  if card and (card.again or not block) then
    held_card = nil
    tool_calls.above(function()
      close_block()
      trust_card.draw(card)
      step_row = panel_buffer.end_row()
    end)
  end
end

---@param event tenon.Event A `turn_ended` with a text.
local function write_receipt(event)
  local checks = event.checks or {}
  local has_passed = vim.iter(checks):all(function(check)
    return check.status == 'passed'
  end)
  if not has_passed or #event.refused > 0 or next(event.newErrors or {}) then
    write_line(event.text, 'TenonWarning')
  else
    write_line(event.text, #checks == 0 and 'TenonDim' or nil)
  end
  if #checks > 0 then
    receipt = panel_buffer.end_row() - 1
  end
end

function draw.turn_ended(event)
  close_block()
  if (event.error or '') ~= '' then
    write_notice(event.error, 'TenonError')
  elseif ENDINGS[event.outcome] then
    write_line(ENDINGS[event.outcome], 'TenonWarning')
  end
  if (event.text or '') ~= '' then
    write_receipt(event)
  end
  if usage ~= '' then
    write_line(usage, 'TenonDim')
  end
  -- For a worktree, the footer has the choices.
  local is_in_project = not (task.worktree() or task.parent())
  if is_in_project and not event.past and next(event.changed or {}) then
    write_line('Next: :Tenon review, :Tenon commit or :Tenon undo', 'TenonDim')
  end
end

draw.server_stopped = close_block

---@param message tenon.Event
---@return boolean
local function is_queued(message)
  return vim.iter(vim.tbl_get(task.state() or {}, 'queued') or {}):any(function(waiting)
    return waiting.id == message.queued
  end)
end

local function place_delivered()
  while queued[1] and not is_queued(queued[1]) do
    local message = table.remove(queued, 1)
    tool_calls.above(function()
      write_message(message.text, message.attachments)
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
  if kind == 'user_said' or kind == 'state_changed' then
    place_delivered()
  end
  place_held_card()
end

---@return tenon.PanelRow[] rows The notices that wait for the end of a reply.
function M.held_notice_rows()
  return vim.tbl_map(function(notice)
    return { notice.text, notice_highlight(notice), has_code = not notice.is_verbatim }
  end, held_notices)
end

---@param row number
---@return string? markdown That of the last reply that begins on or above the row.
function M.reply_at(row)
  local reply = vim.iter(replies):rfind(function(candidate)
    return candidate.row <= row
  end)
  return reply and vim.trim(reply.text)
end

return M
