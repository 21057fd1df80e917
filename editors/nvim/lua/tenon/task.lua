-- The current task: what it waits for, and the user's messages and answers to it.
local documents = require('tenon.documents')
local events = require('tenon.events')
local server = require('tenon.server')

local M = {}

---@class tenon.Approval
---@field id string
---@field title string
---@field warnings string[]
---@field diff string
---@field unsaved string[]

---@type string?, string?
local id, folder
M.running = false
---@type tenon.Approval?
M.approval = nil

events.listen(function(event)
  if event.type == 'turn_started' then
    id, M.running = event.taskId, true
  elseif event.type == 'approval_asked' then
    M.approval = event.approval
  elseif event.type == 'approval_settled' and M.approval and M.approval.id == event.id then
    M.approval = nil
  elseif event.type == 'turn_ended' or event.type == 'server_stopped' then
    M.running, M.approval = false, nil
  end
end)

---Starts a task, or adds to the current one. Another working directory gets another task.
---@param prompt string
---@param selection? { uri: string, range: lsp.Range }
---@return boolean sent
function M.say(prompt, selection)
  local here = vim.fn.getcwd()
  if here ~= folder and not M.running then
    id, folder = nil, here
  end
  return server.execute('tenon.task', {
    prompt = prompt,
    taskId = id,
    uri = selection and selection.uri or vim.uri_from_fname(here),
    range = selection and selection.range,
  })
end

function M.forget()
  id = nil
end

function M.cancel()
  server.execute('tenon.cancel', { taskId = id })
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
