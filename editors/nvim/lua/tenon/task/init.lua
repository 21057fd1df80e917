-- The task that the panel shows: its state, its events, and the user's messages to it.
local attachments = require('tenon.task.attachments')
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local queue = require('tenon.task.queue')
local roster = require('tenon.task.roster')
local server = require('tenon.server')
local viewing = require('tenon.task.viewing')

local M = {}

---@alias tenon.Approval table<string, any> Its fields, and those of a state, are in docs/reference/protocol.md.
---@alias tenon.State table<string, any>
---@alias tenon.Selection { uri: string, range: lsp.Range }
---@alias tenon.RewindPoint { text?: string, turn?: integer, message?: integer } `message` was sent during a turn.

---The slash commands that the server leaves to the plugin. Each comes back as the event `slash_command`.
M.OWN_COMMANDS = {
  'approve',
  'changes',
  'delete',
  'diff',
  'discard',
  'help',
  'history',
  'merge',
  'model',
  'reject',
  'review',
  'rewind',
  'search',
  'setup',
  'suggest',
  'trust',
}

local NOT_FOR_THE_PANEL =
  { 'attached', 'inlineEdit', 'reconnected', 'review', 'server_started', 'server_starting' }

---@type string?
M.id = nil
---@type 'act'|'plan'
M.mode = 'act'
M.wants_worktree = false -- This is true only while the next message would start a task.
---@type tenon.Approval?
M.approval = nil
---@type tenon.Event? The `question_asked` that waits for an answer.
M.question = nil
---@type string[] The message that began each turn.
M.prompts = {}
---@type tenon.RewindPoint[]
M.rewind_points = {}
---@type string[] What may fix the error with which the last turn ended.
M.fixes = {}
M.is_fixed = false -- The user has seen to that error. No history says so, so a redraw needs this.

---The panel sets this, to hear the shown task's events and these:
---* `reset` before a task's past events, and `replayed` after them, with `again` if the task is the same;
---  a `reset` has `by_message` if a message of the user's led to the other task;
---* `state_changed`, `message_sent`, and `message_returned` with a `text`, `attachments` and the `taskId` of any task.
---@type fun(event: tenon.Event)
M.on_event = function() end

---@type table<string, tenon.State>
local states = {}
---@type string? The working directory in which the task was opened.
local folder
---@type table<string, true> The tasks that the user has turned away from. They do not come back unasked.
local left_tasks = {}
---@type string? The task to show once its history has come.
local opening
local is_redrawing = false
---@type { turn: number, event: tenon.Event }[] The plugin's notices are in no history, so a redraw needs them.
local own_notices = {}

---@return tenon.State?
function M.state()
  return states[M.id]
end

---@param id? string By default the task that is shown.
---@return string? parent Only a subagent has one.
function M.parent(id)
  local state = states[id or M.id]
  if state and state.parent ~= '' then
    return state.parent
  end
end

---@return string? id The task that takes messages and commands, which a subagent does not.
function M.main_id()
  return M.parent() or M.id
end

---@return tenon.State?
function M.main_state()
  return states[M.main_id()]
end

---@return string? folder The worktree of the task that is shown, which may have been removed since.
function M.worktree()
  local state = M.state()
  if state and state.worktree ~= '' then
    return state.worktree
  end
end

---@return boolean waits Whether the subagent's task waits for something other than this subagent's call.
function M.parent_waits()
  local state = states[M.parent()]
  return state ~= nil and state.waiting ~= nil and not (M.approval or M.question)
end

---@return boolean
local function is_main_running()
  local state = M.main_state()
  return state ~= nil and state.running
end

---@return string? activity Nil unless a turn runs, or a message is on its way.
function M.activity()
  local state = M.state()
  if state and state.running and state.activity ~= '' then
    return state.activity
  elseif queue.is_sending_message() then
    return 'Working'
  end
end

---@return boolean
function M.is_running()
  return M.activity() ~= nil
end

---@param status tenon.RosterStatus
---@return integer count How many tasks other than the panel's have that status.
function M.count_others(status)
  return roster.count(status, status == 'waiting' and M.main_id() or M.id)
end

---Tell whether a task's latest turn was begun in this Neovim.
---@param id? string
---@return boolean
function M.is_mine(id)
  return states[id] ~= nil and states[id].mine
end

---Tell whether another task, such as one that a code action began, may take the panel.
---@param id string
---@return boolean
function M.may_take_panel(id)
  return id ~= M.id and M.is_mine(id) and not (is_main_running() or left_tasks[id] or M.parent(id))
end

---@return tenon.RosterEntry? entry The task to show if the panel has none, unless the user has left it.
function M.to_reopen()
  local is_taken = M.id or opening or M.wants_worktree or queue.is_sending_message()
  if not (is_taken or left_tasks[roster.reopen]) then
    return roster.find(roster.reopen)
  end
end

---@param is_visible boolean Whether the user can see the panel.
function M.set_visible(is_visible)
  local viewed = states[viewing.id]
  viewing.set(is_visible and M.id or nil, viewed ~= nil and viewed.running)
end

---Once an error has been seen to, all that is left to offer is to go on.
---@param fixes string[]
---@return string[]
local function remaining_fixes(fixes)
  if not M.is_fixed then
    return fixes
  end
  return vim.list_contains(fixes, 'continue') and { 'continue' } or {}
end

---@param event tenon.Event
local function show(event)
  local kind = event.type
  if kind == 'turn_ended' and not event.past then
    M.is_fixed = false
  end
  if kind == 'approval_asked' or kind == 'approval_settled' then
    M.approval = event.approval
  elseif kind == 'question_asked' or kind == 'question_settled' then
    M.question = event.question and event
  elseif kind == 'turn_ended' or kind == 'server_stopped' or kind == 'reset' then
    M.approval = nil
    M.question = nil
    M.fixes = remaining_fixes(event.fixes or {})
  end
  if kind == 'reset' then
    M.prompts = {}
    M.rewind_points = {}
  elseif kind == 'turn_started' then
    M.fixes = {}
    table.insert(M.prompts, event.prompt)
    table.insert(M.rewind_points, { text = event.prompt, turn = #M.prompts })
  elseif kind == 'user_said' and event.queued > 0 then
    table.insert(M.rewind_points, { text = event.text, message = event.queued })
  elseif kind == 'notice' and event.taskId == nil and not event.past then
    -- A history that is on its way may bring more turns, and the notice belongs after them.
    table.insert(own_notices, { turn = is_redrawing and math.huge or #M.prompts, event = event })
  end
  M.on_event(event)
end

---@param id? string
---@param by_message? boolean
local function switch_to(id, by_message)
  if M.id then
    left_tasks[M.id] = true
  end
  if not id or id ~= M.id then
    own_notices = {}
    M.is_fixed = false
  end
  M.id = id
  M.wants_worktree = M.wants_worktree and not id
  M.mode = vim.tbl_get(states, M.main_id() or '', 'mode') or M.mode
  folder = vim.fn.getcwd()
  opening = nil
  show({ type = 'reset', by_message = by_message })
end

---@param history tenon.Event
local function replay(history)
  local again = history.taskId ~= opening
  states[history.taskId] = history.state
  if not again then
    switch_to(history.taskId)
  elseif history.taskId == M.id then
    show({ type = 'reset', again = true })
  else
    return
  end
  is_redrawing = false
  local unshown = vim.list_slice(own_notices)
  ---@param turn number
  local function show_notices_up_to(turn)
    while unshown[1] and unshown[1].turn <= turn do
      local notice = table.remove(unshown, 1)
      notice.turn = #M.prompts -- A rewind may have taken its own turn away.
      show(vim.tbl_extend('force', notice.event, { past = true }))
    end
  end
  for _, event in ipairs(history.events) do
    if event.type == 'turn_started' then
      show_notices_up_to(#M.prompts)
    end
    event.past = true
    show(event)
  end
  if history.state.unfinished then
    local outcome = history.state.elsewhere and 'elsewhere' or 'interrupted'
    show({ type = 'turn_ended', outcome = outcome, past = true })
  end
  show_notices_up_to(math.huge)
  show({ type = 'replayed', again = again })
end

---Draw the task afresh, and leave the user where they are.
function M.redraw()
  is_redrawing = M.id ~= nil and server.request('tenon/history', { taskId = M.id })
end

---@param event tenon.Event Of a task that is not shown.
local function on_background_event(event)
  if event.type == 'turn_started' and M.may_take_panel(event.taskId) then
    switch_to(event.taskId, queue.is_sending_message())
    show(event)
  elseif event.type == 'message_returned' then
    M.on_event(event)
  end
end

local function forget_server()
  states = {}
  is_redrawing = false
end

events.on('server_stopped', forget_server)

events.on('reconnected', function()
  forget_server()
  show({ type = 'server_stopped' })
end)

-- The task may have gone on, or been interrupted, while there was no connection.
events.on('attached', M.redraw)

events.on('*', function(event)
  local kind = event.type
  if kind == 'state' then
    states[event.taskId] = event
    M.mode = event.taskId == M.main_id() and event.mode or M.mode
    show({ type = 'state_changed' })
  elseif kind == 'roster' then
    show({ type = 'state_changed' })
  elseif kind == 'history' then
    replay(event)
  elseif kind == 'deleted' then
    if event.taskId == M.main_id() then
      switch_to(nil)
    end
    states[event.taskId] = nil
  elseif event.taskId and event.taskId ~= M.id then
    on_background_event(event)
  elseif kind == 'outdated' then
    M.redraw()
  elseif not vim.list_contains(NOT_FOR_THE_PANEL, kind) then
    show(event)
  end
end)

---@param text string A message that belongs back in the input area.
---@param id? string Its task, by default the one that is shown.
---@param attached? tenon.Attachments
function M.return_to_input(text, id, attached)
  if text ~= '' or attachments.join(attached) then
    show({ type = 'message_returned', text = text, taskId = id, attachments = attached })
  end
end

---Send a message or a slash command. Another working directory gets another task.
---@param prompt string
---@param selection? tenon.Selection
---@param on_refused? fun() Called if the server does not take it.
---@param attached? tenon.Attachments
function M.send(prompt, selection, on_refused, attached)
  if prompt == '/resume' then
    prompt = '/history' -- It gives the same list, but to choose from.
  end
  local function prepare()
    if vim.fn.getcwd() ~= folder and not is_main_running() then
      switch_to(nil)
    end
    local option = M.question and prompt:match('^%d+$') and M.question.options[tonumber(prompt)]
    local argument = {
      prompt = option or prompt,
      taskId = M.main_id(),
      mode = M.mode,
      worktree = M.wants_worktree,
      handles = M.OWN_COMMANDS,
    }
    return 'tenon.input',
      vim.tbl_extend('error', argument, selection or { uri = server.cwd_uri() }, attached or {})
  end
  local function on_result(result)
    M.mode = result.mode or M.mode
    if result.taskId ~= M.id then
      switch_to(result.taskId, true)
      M.redraw()
    end
    M.wants_worktree = M.wants_worktree or result.worktree
    if not result.sent then
      M.return_to_input('', nil, attached) -- They wait for the next message.
    end
    M.return_to_input(result.draft, nil, result.attachments)
    if selection and not result.sent then
      events.notice('The selection was not sent, since no message came with it.')
    end
    if result.context then -- It quotes commands, whose backticks must show.
      events.emit({ type = 'notice', level = 'info', text = result.notice, is_verbatim = true })
    elseif result.notice ~= '' then
      events.notice(result.notice, result.ok)
    elseif result.command ~= '' then
      events.emit({ type = 'slash_command', name = result.command, argument = result.argument })
    end
  end
  queue.add({ prepare = prepare, on_result = on_result, on_error = on_refused, is_message = true })
  if queue.is_sending_message() then
    show({ type = 'message_sent' })
  end
end

---Note that the user has seen to the last turn's error.
function M.note_fixed()
  M.is_fixed = true
  M.fixes = remaining_fixes(M.fixes)
  show({ type = 'state_changed' })
end

---Make the next message start a task. A running turn goes on out of sight.
function M.start_new()
  queue.add({ prepare = switch_to }) -- A message on its way still belongs to the task before.
end

---Only a new task can get a worktree, so asking for one leaves the task that is shown.
---@param is_wanted boolean
function M.set_wants_worktree(is_wanted)
  local function prepare()
    if is_wanted then
      switch_to(nil)
    end
    M.wants_worktree = is_wanted
  end
  queue.add({ prepare = prepare })
end

---@param mode 'act'|'plan'
function M.set_mode(mode)
  local function prepare()
    M.mode = mode
    return 'tenon.mode', M.id and { taskId = M.main_id(), mode = mode }
  end
  queue.add({ prepare = prepare })
end

---@param id string
function M.open(id)
  opening = id
  server.request('tenon/history', { taskId = id })
end

function M.open_parent()
  local parent = M.parent()
  if not parent then
    return notify.warn('the panel shows no subagent.')
  end
  M.open(parent)
end

function M.cancel()
  if not M.is_running() then
    return notify.warn('nothing is running.')
  end
  M.send('/cancel')
end

return M
