-- The current task: its state, and the user's messages and answers to it.
local documents = require('tenon.documents')
local events = require('tenon.events')
local server = require('tenon.server')

local M = {}

---@class tenon.Approval
---@field id string
---@field effect 'read'|'edit'|'command'|'mcp'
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

---@class tenon.State As the server sends it: see docs/protocol.md.
---@field taskId string
---@field mode 'act'|'plan'
---@field running boolean
---@field unfinished boolean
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

---@type table<string, tenon.State>
local states = {}
---@type string? The working directory in which the task was opened.
local folder
---@type { run: fun(), failed?: fun() }[] Each waits for the one before, which may begin or change the task.
local jobs = {}
---@type table<string, true> The tasks that the user has turned away from. They do not come back unasked.
local left = {}
local stale = false -- Its last turn may have gone on in another Tenon since it was drawn.
---@type fun(event: tenon.Event)[]
local views = {}

---@return string activity Empty unless a turn runs, or a message is on its way.
function M.activity()
  local state = states[M.id]
  return state and state.running and state.activity or jobs[1] and jobs[1].failed and 'Working' or ''
end

---@return boolean
function M.is_running()
  return M.activity() ~= ''
end

---@return string[] ids The tasks that wait for the user, this one among them.
function M.waiting()
  return vim.tbl_filter(function(id)
    return type(states[id].waiting) == 'string'
  end, vim.tbl_keys(states))
end

---A view hears this task's events, `reset` before another task's, `replayed` after those of its past, and
---`changed` when only a task's state has.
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
  for _, view in ipairs(views) do
    view(event)
  end
end

---@param id? string
local function switch_to(id)
  if M.id then
    left[M.id] = true
  end
  M.id, folder, stale = id, vim.fn.getcwd(), false
  M.mode = states[id] and states[id].mode or M.mode
  take({ type = 'reset' })
end

---@param history tenon.Event
local function replay(history)
  states[history.taskId] = history.state
  switch_to(history.taskId)
  for _, past in ipairs(history.events) do
    past.past = true
    take(past)
  end
  stale = history.state.unfinished
  if stale then
    take({ type = 'turn_ended', outcome = 'interrupted', past = true })
  end
  take({ type = 'replayed' })
end

-- A code action starts a task of its own. It gets the panel unless the current one is running.
events.listen(function(event)
  local kind, id = event.type, event.taskId
  local is_free = not (states[M.id] and states[M.id].running)
  if kind == 'server_stopped' then
    for index = #jobs, 1, -1 do
      local job = table.remove(jobs, index)
      if job.failed then
        job.failed()
      end
    end
    states = {}
  end
  if kind == 'state' then
    states[id] = event --[[@as tenon.State]]
    M.mode = id == M.id and event.mode or M.mode
    take({ type = 'changed' })
  elseif kind == 'history' then
    replay(event)
  elseif id == nil or id == M.id then
    take(event)
    if kind == 'turn_started' and stale then
      M.open(M.id)
    end
  elseif kind == 'turn_started' and is_free then
    switch_to(id)
    take(event)
  elseif (kind == 'approval_asked' or kind == 'question_asked') and is_free and not left[id] then
    if require('tenon.ui.input').is_empty() then -- A draft is meant for the task that is shown.
      M.open(id)
    end
  end
end)

---Runs a command of the server once those before it have been answered.
---@param name string
---@param argument fun(): table? Nil if there is no longer anything to send.
---@param callback? fun(result: any)
---@param failed? fun()
local function in_order(name, argument, callback, failed)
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

---Sends a message or a slash command. Another working directory gets another task.
---@param prompt string
---@param selection? tenon.Selection
---@param give_back? fun() Called if the server does not take it.
function M.say(prompt, selection, give_back)
  local command = require('tenon.command')
  in_order('tenon.input', function()
    if vim.fn.getcwd() ~= folder and not (states[M.id] and states[M.id].running) then
      switch_to(nil)
    end
    return {
      prompt = M.question and prompt:match('^%d+$') and M.question.options[tonumber(prompt)] or prompt,
      taskId = M.id,
      mode = M.mode,
      uri = selection and selection.uri or server.here().uri,
      range = selection and selection.range,
      handles = command.HANDLES,
    }
  end, function(result)
    M.mode = type(result.mode) == 'string' and result.mode or M.mode
    local id = type(result.taskId) == 'string' and result.taskId or nil
    if id ~= M.id then
      switch_to(id)
      if id then
        M.open(id)
      end
    end
    if selection and not result.sent then
      events.warn('The selection was not sent, since no message came with it.')
    end
    if result.notice ~= '' then
      events.emit({ type = 'notice', level = result.ok and 'info' or 'warning', text = result.notice })
    elseif result.command ~= '' then
      command.carry_out(result.command, result.argument)
    end
  end, give_back or function() end)
  if jobs[1] then
    take({ type = 'sent' })
  end
end

---Makes the next message start a task. A running turn goes on out of sight.
function M.forget()
  switch_to(nil)
end

---@param id string
function M.open(id)
  server.request('tenon/history', { taskId = id })
end

---@param mode 'act'|'plan'
function M.set_mode(mode)
  in_order('tenon.mode', function()
    M.mode = mode
    return M.id and { taskId = M.id, mode = mode }
  end)
end

---@param approval tenon.Approval
---@param decision 'approve'|'reject'|'always_task'|'always_folder'
---@param reason? string
---@param hunks? (string|integer)[] The accepted ones, if not all are.
function M.answer(approval, decision, reason, hunks)
  server.execute('tenon.answer', { id = approval.id, decision = decision, reason = reason, hunks = hunks })
end

---Saves the buffers that the command would not see.
---@param approval tenon.Approval
function M.save_for(approval)
  for _, uri in ipairs(approval.unsaved) do
    local buf = documents.buffer(uri)
    if buf then
      require('tenon.files').save(buf)
    end
  end
end

return M
