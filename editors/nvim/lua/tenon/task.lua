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
---@field unsaved string[]
---@field always string

---@class tenon.Question
---@field id string
---@field question string
---@field options string[]

---@type string?
M.id = nil
M.running = false
---@type 'act'|'plan' Of the next turn.
M.mode = 'act'
---@type tenon.Approval?
M.approval = nil
---@type tenon.Question?
M.question = nil
---@type table<string, true> The tasks that wait for the user, this one among them.
M.waiting = {}

---@type string? The working directory in which the task was opened.
local folder
---@type fun()[]? What needs the id of a task that is still starting.
local queued
local unfinished = false -- Its last turn may have gone on in another Tenon since it was drawn.
---@type fun(event: tenon.Event)[]
local views = {}

---A view hears this task's events, `reset` before another task's, `replayed` after those of its past, and
---`changed` when only the fields above have.
---@param view fun(event: tenon.Event)
function M.watch(view)
  table.insert(views, view)
end

---@param event tenon.Event
local function take(event)
  local kind = event.type
  if kind == 'turn_started' then
    M.running = true
  elseif kind == 'approval_asked' then
    M.approval = event.approval
  elseif kind == 'approval_settled' and M.approval and M.approval.id == event.id then
    M.approval = nil
  elseif kind == 'question_asked' then
    M.question = event --[[@as tenon.Question]]
  elseif kind == 'question_settled' then
    M.question = nil
  elseif kind == 'turn_ended' or kind == 'server_stopped' or kind == 'reset' then
    M.running, M.approval, M.question = false, nil, nil
  end
  for _, view in ipairs(views) do
    view(event)
  end
end

---@param id? string
local function switch_to(id)
  M.id, folder, unfinished = id, vim.fn.getcwd(), false
  take({ type = 'reset' })
end

---@param history tenon.Event
local function replay(history)
  switch_to(history.taskId)
  for _, past in ipairs(history.events) do
    past.past = true
    M.mode = past.type == 'turn_started' and past.mode or M.mode
    take(past)
  end
  unfinished = M.running and not history.running
  if unfinished then
    take({ type = 'turn_ended', outcome = 'interrupted', past = true })
  end
  take({ type = 'replayed' })
end

local WAITS = {
  approval_asked = true,
  question_asked = true,
  approval_settled = false,
  question_settled = false,
  turn_ended = false,
}

-- A code action starts a task of its own. It gets the panel unless the current one is running.
events.listen(function(event)
  local kind, id = event.type, event.taskId
  if kind == 'server_stopped' then
    M.waiting, queued = {}, nil
  elseif WAITS[kind] ~= nil then
    M.waiting[id] = WAITS[kind] or nil
  end
  if kind == 'history' then
    replay(event)
  elseif id == nil or id == M.id then
    take(event)
    if kind == 'turn_started' and unfinished then
      M.open(M.id)
    end
  elseif kind == 'turn_started' and (not M.running or queued and not M.id) then
    switch_to(id)
    take(event)
  elseif WAITS[kind] and not M.running then
    M.open(id)
  elseif WAITS[kind] ~= nil then
    take({ type = 'changed' })
  end
end)

---@param work fun()
local function once_started(work)
  if queued then
    table.insert(queued, work)
  else
    work()
  end
end

local function release()
  local jobs = queued or {}
  queued = nil
  vim.iter(jobs):each(once_started)
end

---Starts a task, or adds to the current one. Another working directory gets another task.
---@param prompt string
---@param selection? { uri: string, range: lsp.Range }
---@return boolean sent
function M.say(prompt, selection)
  if queued then
    once_started(function()
      M.say(prompt, selection)
    end)
    return true
  end
  local here, was_running = vim.fn.getcwd(), M.running
  if here ~= folder and not was_running then
    switch_to(nil)
  end
  local argument = {
    prompt = M.question and prompt:match('^%d+$') and M.question.options[tonumber(prompt)] or prompt,
    taskId = M.id,
    mode = M.mode,
    uri = selection and selection.uri or vim.uri_from_fname(here),
    range = selection and selection.range,
  }
  local sent = server.execute('tenon.task', argument, function(result)
    M.id = M.id or result.taskId
    release()
  end, function()
    M.running = was_running and M.running
    take({ type = 'changed' })
    release()
  end)
  if sent then
    M.running, queued = true, not M.id and {} or nil
    take({ type = 'sent' })
  end
  return sent
end

---Makes the next message start a task.
function M.forget()
  switch_to(nil)
end

---@param id string
function M.open(id)
  server.request('tenon/history', { taskId = id })
end

---@param mode 'act'|'plan'
function M.set_mode(mode)
  M.mode = mode
  take({ type = 'changed' })
end

function M.cancel()
  once_started(function()
    server.execute('tenon.cancel', { taskId = M.id })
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
