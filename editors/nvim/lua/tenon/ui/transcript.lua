-- Writes a task's events into the panel's body.
local markdown = require('tenon.ui.markdown')
local page = require('tenon.ui.page')

local M = {}

local LIVE_LINES = 200
local DIFF_HIGHLIGHTS = { ['+'] = 'Added', ['-'] = 'Removed', ['@'] = 'TenonDim' }
local ENDINGS = {
  cancelled = 'Cancelled.',
  interrupted = 'This turn is unfinished, or still runs in another Tenon. A message goes on with it.',
}

---@type { kind: 'text'|'thinking'|'tool', row: integer }? What the pen is in the middle of.
local block
---@type { title: string, has_output: boolean? }? The call that is running.
local call
---@type { first: integer, last: integer }? The newest todo list.
local todos
local step_row, usage = 0, ''

---@param diff string
---@return tenon.PanelRow[]
function M.diff_rows(diff)
  local rows = {}
  for line in vim.gsplit(diff, '\r?\n', { trimempty = true }) do
    table.insert(rows, { line, DIFF_HIGHLIGHTS[line:sub(1, 1)] })
  end
  return rows
end

local function close_block()
  if block and block.kind == 'text' then
    markdown.finish()
    page.gap()
  elseif block then
    page.end_line()
    page.fold(block.row, page.pen() - 1)
  end
  block = nil
end

---@param kind 'text'|'thinking'|'tool'
---@param heading? string
---@return integer row Its first.
local function enter_block(kind, heading)
  if not block or block.kind ~= kind then
    close_block()
    if not heading then
      page.gap()
    end
    block = { kind = kind, row = page.pen() }
    if heading then
      page.line('• ' .. heading, 'TenonTool')
    end
  end
  return block.row
end

---Writes what a retry must not take back.
---@param text string
---@param highlight? string
local function say(text, highlight)
  close_block()
  page.line(text, highlight)
  step_row = page.pen()
end

---@param text string
---@param attachments? string[]
local function quote(text, attachments)
  close_block()
  page.gap()
  say('> ' .. vim.trim(text):gsub('\n', '\n> '), 'TenonUser')
  if attachments and #attachments > 0 then
    say('  Attached: ' .. table.concat(attachments, ', '), 'TenonDim')
  end
  page.gap()
  step_row = page.pen()
end

---@type table<string, fun(event: tenon.Event)>
local draw = {}

function draw.reset()
  close_block()
  page.remove(0, page.pen())
  call, todos, step_row, usage = nil, nil, 0, ''
end

function draw.turn_started(event)
  usage = ''
  quote(event.prompt, event.attachments)
end

function draw.user_said(event)
  quote(event.text, event.attachments)
end

function draw.step_started()
  close_block()
  step_row = page.pen()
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
  page.append(event.text, 'TenonDim')
end

function draw.retrying(event)
  close_block()
  page.remove(step_row, page.pen())
  say(('Trying again in %d s: %s'):format(math.ceil(event.seconds), event.reason), 'TenonWarning')
end

function draw.tool_started(event)
  close_block()
  call = { title = event.title }
  enter_block('tool', call.title)
end

function draw.tool_output(event)
  if call then
    local first = enter_block('tool', call.title) + 1
    call.has_output = true
    local lines = vim.split(event.text, '\n', { plain = true })
    page.append(table.concat(lines, '\n', math.max(#lines - LIVE_LINES, 1)), 'TenonDim')
    page.remove(first, page.pen() - LIVE_LINES)
  end
end

function draw.tool_finished(event)
  local title = call and call.title or ''
  local row = enter_block('tool', title)
  local heading = ('%s %s%s'):format(
    event.ok and '✓' or '✗',
    title,
    event.summary ~= '' and ' · ' .. event.summary or ''
  )
  page.rewrite(row, heading, event.ok and 'TenonTool' or 'TenonWarning')
  if event.output ~= '' and not (call and call.has_output) then
    page.line(event.output:gsub('%s+$', ''), 'TenonDim')
  end
  for _, line in ipairs(M.diff_rows(event.diff)) do
    page.line(line[1], line[2])
  end
  call = nil
  close_block()
end

function draw.background(event)
  local form = event.running and 'Background command %d runs: %s' or 'Background command %d has ended: %s'
  if not (event.running and call) then -- The call's own line tells of the start.
    say(form:format(event.id, event.command), 'TenonDim')
  end
end

function draw.question_asked(event)
  close_block()
  page.gap()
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
    page.fold(todos.first, todos.last)
  end
  local first = page.pen()
  say('• Todo list', 'TenonTool')
  for _, todo in ipairs(event.items) do
    local line = ('%s[%s] %s'):format(('  '):rep(todo.depth + 1), todo.done and 'x' or ' ', todo.text)
    say(line, todo.done and 'TenonDim' or nil)
  end
  todos = { first = first, last = page.pen() - 1 }
end

function draw.usage(event)
  usage = event.text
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
  if usage ~= '' then
    say(usage, 'TenonDim')
  end
end

draw.server_stopped = close_block

---@param event tenon.Event
function M.draw(event)
  if draw[event.type] then
    draw[event.type](event)
  end
end

return M
