-- The current task: its state, and the user's messages and answers to it.
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local server = require('tenon.server')

local M = {}

---@class tenon.Approval
---@field id string
---@field effect 'read'|'edit'|'command'|'mcp'|'web'
---@field title string
---@field warnings string[]
---@field diff string
---@field files { path: string, uri: string, hunks: table[] }[]
---@field deleted { path: string, uri: string, hunks: table[] }[]
---@field unsaved string[]
---@field always string

---@class tenon.Question
---@field id string
---@field question string
---@field options string[]

---@class tenon.State As the server sends it: see docs/reference/protocol.md.
---@field taskId string
---@field mode 'act'|'plan'
---@field running boolean
---@field unfinished boolean
---@field elsewhere boolean
---@field parent string
---@field queued { id: integer, text: string }[]
---@field planReady boolean
---@field gauge string
---@field waiting any
---@field activity string

---@alias tenon.Selection { uri: string, range: lsp.Range }

---@type string?
M.id = nil
---@type 'act'|'plan'
M.mode = 'act'
---@type tenon.Approval?
M.approval = nil
---@type tenon.Question?
M.question = nil
---@type string[] The message that began each turn.
M.prompts = {}

---@type table<string, tenon.State>
local states = {}
---@type string? The working directory in which the task was opened.
local folder
---@type { run: fun(), failed?: fun() }[] Each waits for the one before, which may begin or change the task.
local jobs = {}
---@type table<string, true> The tasks that the user has turned away from. They do not come back unasked.
local left = {}
---@type table<string, true> Those whose turn failed out of sight.
local failures = {}
---@type string? The task to show once its history has come.
local wanted
local redraws = 0 -- on their way
---@type tenon.Event[] The plugin's own notices, which are in no history, and so wait for those.
local held = {}
---@type { turn: integer, event: tenon.Event }[] Those shown in this task, which a redraw puts back after their turn.
local shown_notices = {}
---@type fun(event: tenon.Event)[]
local views = {}

---@return tenon.State?
function M.state()
  return states[M.id]
end

---@param id? string By default the task that is shown.
---@return string? parent Only of a subagent.
function M.parent(id)
  local state = states[id or M.id]
  return state and state.parent ~= '' and state.parent or nil
end

---@return string? id The task that takes messages and commands, which a subagent does not.
function M.main_id()
  return M.parent() or M.id
end

---@return boolean waits A subagent's approvals are asked in its task.
function M.parent_waits()
  local state = states[M.parent()]
  return state ~= nil and type(state.waiting) == 'string'
end

---@param id? string
---@return boolean
local function runs(id)
  return states[id] ~= nil and states[id].running
end

---@return string activity Empty unless a turn runs, or a message is on its way.
function M.activity()
  local state = states[M.id]
  return state and state.running and state.activity or jobs[1] and jobs[1].failed and 'Working' or ''
end

---@return boolean
function M.is_running()
  return M.activity() ~= ''
end

---@return integer waiting, integer failed How many tasks out of sight need the user.
function M.others()
  local waiting = vim.tbl_filter(function(id)
    return id ~= M.main_id() and type(states[id].waiting) == 'string' and not M.parent(id)
  end, vim.tbl_keys(states))
  return #waiting, vim.tbl_count(failures)
end

---A view hears this task's events, `reset` before another task's and `replayed` after those of its past (both
---with `again` if the task is the same), `changed` when only a task's state has, `called` when one out of
---sight needs the user, and `draft` with a message that was taken back.
---@param view fun(event: tenon.Event)
function M.watch(view)
  table.insert(views, view)
end

---@param event tenon.Event
local function take(event)
  local kind = event.type
  if kind == 'approval_asked' or kind == 'approval_settled' then
    M.approval = event.approval
  elseif kind == 'question_asked' or kind == 'question_settled' then
    M.question = event.question and event --[[@as tenon.Question]]
  elseif kind == 'turn_ended' or kind == 'server_stopped' or kind == 'reset' then
    M.approval, M.question = nil, nil
  end
  if kind == 'reset' then
    M.prompts = {}
  elseif kind == 'turn_started' then
    table.insert(M.prompts, event.prompt)
  elseif kind == 'notice' and event.taskId == nil and not event.past then
    table.insert(shown_notices, { turn = #M.prompts, event = event })
  end
  for _, view in ipairs(views) do
    view(event)
  end
end

---@param id? string
local function switch_to(id)
  if M.id then
    left[M.id] = true
  end
  shown_notices = id and id == M.id and shown_notices or {}
  M.id, folder, wanted = id, vim.fn.getcwd(), nil
  failures[id or ''] = nil
  M.mode = states[M.main_id()] and states[M.main_id()].mode or M.mode
  take({ type = 'reset' })
end

---@param history tenon.Event
local function replay(history)
  local id, state = history.taskId, history.state
  local again = id ~= wanted
  states[id] = state
  if not again then
    switch_to(id)
  elseif id == M.id then
    take({ type = 'reset', again = true })
  else
    return
  end
  local restored = 0
  ---@param turn number
  local function restore_notices(turn)
    while shown_notices[restored + 1] and shown_notices[restored + 1].turn <= turn do
      restored = restored + 1
      local notice = shown_notices[restored]
      notice.turn = #M.prompts -- A rewind may have taken its own away.
      take(vim.tbl_extend('force', notice.event, { past = true }))
    end
  end
  for _, past in ipairs(history.events) do
    if past.type == 'turn_started' then
      restore_notices(#M.prompts)
    end
    past.past = true
    take(past)
  end
  if state.unfinished then
    take({ type = 'turn_ended', outcome = state.elsewhere and 'elsewhere' or 'interrupted', past = true })
  end
  restore_notices(math.huge)
  take({ type = 'replayed', again = again })
end

local function release_notices()
  local notices = held
  held = {}
  vim.iter(notices):each(take)
end

---Draws the task afresh, and leaves the user where they are.
function M.redraw()
  local function done()
    redraws = math.max(redraws - 1, 0)
    if redraws == 0 then
      release_notices()
    end
  end
  if M.id and server.request('tenon/history', { taskId = M.id }, done, done) then
    redraws = redraws + 1
  end
end

---@param event tenon.Event Of a task that is not shown.
local function on_background_event(event)
  local kind, id = event.type, event.taskId
  local may_show = not (runs(M.main_id()) or left[id])
  if kind == 'turn_started' and may_show then
    switch_to(id)
    take(event)
  elseif kind == 'approval_asked' or kind == 'question_asked' then
    if may_show and require('tenon.chat.input').is_empty() then -- A draft is meant for the task that is shown.
      M.open(id)
    else
      take({ type = 'called' })
    end
  elseif kind == 'turn_ended' and event.outcome ~= 'done' and event.outcome ~= 'cancelled' then
    failures[id] = true
    take({ type = 'called' })
  end
end

-- A code action starts a task of its own. It gets the panel unless the current one is running.
events.listen(function(event)
  local kind, id = event.type, event.taskId
  if kind == 'server_stopped' then
    for index = #jobs, 1, -1 do
      local job = table.remove(jobs, index)
      if job.failed then
        job.failed()
      end
    end
    states, redraws = {}, 0
    release_notices()
  end
  if kind == 'state' then
    states[id] = event --[[@as tenon.State]]
    M.mode = id == M.main_id() and event.mode or M.mode
    take({ type = 'changed' })
  elseif kind == 'history' then
    replay(event)
  elseif kind == 'outdated' and id == M.id then
    M.redraw()
  elseif kind == 'message_returned' and id == M.id then
    M.return_to_input(event.text)
  elseif kind == 'notice' and id == nil and redraws > 0 then
    table.insert(held, event)
  elseif id == nil or id == M.id then
    take(event)
  elseif not M.parent(id) then
    on_background_event(event)
  end
end)

---Runs a command of the server once those before it have been answered.
---@param name string
---@param argument fun(): table? Nil if there is no longer anything to send.
---@param callback? fun(result: any)
---@param failed? fun()
local function enqueue(name, argument, callback, failed)
  ---@param react? fun(result: any)
  local function finishing(react)
    return function(result)
      table.remove(jobs, 1)
      if react then
        react(result)
      end
      take({ type = 'changed' })
      if jobs[1] then
        jobs[1].run()
      end
    end
  end
  local function run()
    local given = argument()
    if not (given and server.execute(name, given, finishing(callback), finishing(failed))) then
      finishing(failed)()
    end
  end
  table.insert(jobs, { run = run, failed = failed })
  if #jobs == 1 then
    run()
  end
end

---@param text string A message that belongs back in the input area.
function M.return_to_input(text)
  if text ~= '' then
    take({ type = 'draft', text = text })
  end
end

---Sends a message or a slash command. Another working directory gets another task.
---@param prompt string
---@param selection? tenon.Selection
---@param give_back? fun() Called if the server does not take it.
function M.send(prompt, selection, give_back)
  local command = require('tenon.commands')
  prompt = prompt == '/resume' and '/history' or prompt -- The same list, but one to choose from.
  enqueue('tenon.input', function()
    if vim.fn.getcwd() ~= folder and not runs(M.main_id()) then
      switch_to(nil)
    end
    return {
      prompt = M.question and prompt:match('^%d+$') and M.question.options[tonumber(prompt)] or prompt,
      taskId = M.main_id(),
      mode = M.mode,
      uri = selection and selection.uri or server.folder_params().uri,
      range = selection and selection.range,
      handles = command.HANDLES,
    }
  end, function(result)
    M.mode = type(result.mode) == 'string' and result.mode or M.mode
    local id = type(result.taskId) == 'string' and result.taskId or nil
    if id ~= M.id then
      switch_to(id)
      M.redraw()
    end
    M.return_to_input(result.draft)
    if selection and not result.sent then
      events.warn('The selection was not sent, since no message came with it.')
    end
    if result.notice ~= '' then
      events.emit({ type = 'notice', level = result.ok and 'info' or 'warning', text = result.notice })
    elseif result.command ~= '' then
      command.run_slash_command(result.command, result.argument)
    end
  end, give_back or function() end)
  if jobs[1] then
    take({ type = 'sent' })
  end
end

---Makes the next message start a task. A running turn goes on out of sight.
function M.start_new()
  enqueue('', function() -- A message on its way still belongs to the task before.
    switch_to(nil)
  end)
end

---@param id string
function M.open(id)
  wanted = id
  server.request('tenon/history', { taskId = id })
end

---@param mode 'act'|'plan'
function M.set_mode(mode)
  enqueue('tenon.mode', function()
    M.mode = mode
    return M.id and { taskId = M.main_id(), mode = mode }
  end)
end

---@param approval tenon.Approval
---@param decision 'approve'|'reject'|'always_task'|'always_folder'
---@param reason? string
---@param hunks? (string|integer)[] The accepted ones, if not all are.
---@param changed? { path: string, text: string }[] The user's own versions.
function M.answer(approval, decision, reason, hunks, changed)
  require('tenon.review.key_guard').note_answer(approval)
  local answer = { id = approval.id, decision = decision, reason = reason, hunks = hunks, changed = changed }
  server.execute('tenon.answer', answer)
end

---Saves the buffers that the command would not see.
---@param approval tenon.Approval
function M.save_for(approval)
  for _, uri in ipairs(approval.unsaved) do
    local buf = documents.buffer(uri)
    if buf then
      require('tenon.buffer.files').save(buf)
    end
  end
end

return M
