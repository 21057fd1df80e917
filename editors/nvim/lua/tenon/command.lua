-- The :Tenon command.
local task = require('tenon.task')

local panel = require('tenon.ui.panel')
local transcript = require('tenon.ui.transcript')

local M = {}

require('tenon.events').listen(transcript.follow)

---@param message string
local function refuse(message)
  vim.notify('Tenon: ' .. message, vim.log.levels.WARN)
end

---@param rest string
local function approve(rest)
  local approval = task.approval
  if not approval then
    return refuse('nothing is waiting for approval.')
  elseif rest == 'save' then
    local saved, problem = pcall(task.save_for, approval)
    if not saved then
      return refuse('not approved, since saving failed: ' .. problem)
    end
  elseif rest ~= '' then
    return refuse('use :Tenon approve, or :Tenon approve save.')
  end
  task.answer(approval, 'approve')
end

---@param reason string
local function reject(reason)
  if not task.approval then
    return refuse('nothing is waiting for approval.')
  end
  task.answer(task.approval, 'reject', reason)
end

local function cancel()
  if not task.running then
    return refuse('nothing is running.')
  end
  task.cancel()
end

local function new()
  if task.running then
    return refuse('a task is running. Wait for it, or use :Tenon cancel.')
  end
  task.forget()
  panel.clear()
end

---@param invocation vim.api.keyset.create_user_command.command_args
local function say(invocation)
  local selection
  if invocation.range > 0 then
    local uri = require('tenon.documents').uri(vim.api.nvim_get_current_buf())
    if not uri then
      return refuse('a range needs a file. Give this buffer a name first.')
    end
    local first, after = invocation.line1 - 1, invocation.line2
    local range = { start = { line = first, character = 0 }, ['end'] = { line = after, character = 0 } }
    selection = { uri = uri, range = range }
  end
  if task.say(invocation.args, selection) then
    panel.set_status('working')
    panel.show()
  end
end

---@param invocation vim.api.keyset.create_user_command.command_args
function M.run(invocation)
  local word, rest = vim.trim(invocation.args):match('^(%S*)%s*(.*)$')
  local alone = ({ [''] = panel.show, cancel = cancel, new = new })[word]
  if word == 'approve' then
    approve(rest)
  elseif word == 'reject' then
    reject(rest)
  elseif alone and rest == '' then
    alone()
  else
    say(invocation)
  end
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local before = vim.trim(line:sub(1, #line - #lead):match('T%a*%s(.*)') or '')
  local words = ({ [''] = { 'approve', 'reject', 'cancel', 'new' }, approve = { 'save' } })[before]
  if not words then
    return vim.fn.getcompletion(lead, 'file')
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
