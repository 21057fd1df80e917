-- The panel's footer: what the user is asked, and the ways to answer.
local actions = require('tenon.commands.actions')
local diffs = require('tenon.chat.diffs')
local task = require('tenon.task')
local pending = require('tenon.review.pending')

local M = {}

local WELCOME = {
  { 'Say what to do, with :Tenon TASK or :Tenon chat.', 'TenonDim' },
  { '@ attaches a file, and / starts a command.', 'TenonDim' },
  { ':help tenon has the rest.', 'TenonDim' },
}

---@param words string
---@param about string
---@param action fun(argument: any)
---@param argument? string
---@return tenon.PanelRow
local function choice(words, about, action, argument)
  return {
    ('  :Tenon %-16s%s'):format(words, about):gsub('%s+$', ''),
    'TenonChoice',
    action = function()
      action(argument)
    end,
  }
end

---@param file { uri: string, hunks: table[] }
---@return boolean
local function is_reviewed_on_screen(file)
  local buf = require('tenon.server.documents').buffer(file.uri)
  return #file.hunks > 0 and buf ~= nil and vim.fn.bufwinid(buf) ~= -1
end

---@return tenon.Review? review That of the approval which the footer asks for.
local function current_review()
  return task.approval
    and vim.iter(pending.reviews):find(function(review)
      return review.approval.id == task.approval.id
    end)
end

---@param approval tenon.Approval
---@param more tenon.PanelRow[] To come before the diff, which may be long.
---@return tenon.PanelRow[]
local function for_approval(approval, more)
  local rows = { { 'Approve? ' .. approval.title, 'TenonQuestion' } }
  for _, warning in ipairs(approval.warnings) do
    table.insert(rows, { warning, 'TenonWarning' })
  end
  if #approval.files > 0 then
    table.insert(rows, choice('review', 'hunk by hunk, in the file', actions.review))
    table.insert(rows, choice('edit', 'change it first', actions.edit))
  end
  table.insert(rows, choice('approve', '', actions.approve, ''))
  if #approval.unsaved > 0 then
    local names = vim.tbl_map(function(uri)
      return vim.fn.fnamemodify(vim.uri_to_fname(uri), ':.')
    end, approval.unsaved)
    local about = ('saves %s first'):format(table.concat(names, ', '))
    table.insert(rows, choice('approve save', about, actions.approve, 'save'))
  end
  if approval.always ~= '' then
    table.insert(rows, choice('approve task', 'always: ' .. approval.always, actions.approve, 'task'))
    table.insert(rows, choice('approve folder', 'the same, in later tasks too', actions.approve, 'folder'))
  end
  table.insert(rows, choice('reject [reason]', '', actions.reject_with_reason))
  vim.list_extend(rows, more)
  local on_screen = {}
  for _, file in ipairs(approval.files) do
    on_screen[file.path] = is_reviewed_on_screen(file)
  end
  local without = vim.deepcopy(on_screen)
  for _, file in ipairs((current_review() or {}).files or {}) do
    if file.diff then -- The user's own version is what an approval would write.
      without[file.label] = true
      vim.list_extend(rows, diffs.coloured_rows(file.diff, on_screen))
    end
  end
  return vim.list_extend(rows, diffs.coloured_rows(approval.diff, without))
end

---@param question tenon.Question
---@return tenon.PanelRow[]
local function for_question(question)
  local rows = {}
  for number, option in ipairs(question.options) do
    local function answer()
      task.send(tostring(number))
    end
    table.insert(rows, { ('  %d. %s'):format(number, option), 'TenonChoice', action = answer })
  end
  local how = #rows > 0 and ':Tenon NUMBER, or in your own words.' or ':Tenon TEXT.'
  return vim.list_extend(rows, { { 'Answer with ' .. how, 'TenonDim' } })
end

---@param state tenon.State
---@return tenon.PanelRow[]
local function for_state(state)
  local rows = {}
  for _, message in ipairs(state.queued) do
    local function take_back()
      task.send('/unqueue ' .. message.id)
    end
    table.insert(rows, { 'Queued: ' .. message.text, 'TenonUser', action = take_back })
  end
  if #rows > 0 then
    local about = task.approval and 'takes it back; the approval still waits' or 'takes it back'
    table.insert(rows, choice('/unqueue', about, task.send, '/unqueue'))
  end
  if state.planReady then
    -- The cursor rests on the first row, where a spare Enter must do nothing.
    table.insert(rows, { 'The plan is ready. Go ahead, or say what to change.', 'TenonQuestion' })
    table.insert(rows, choice('/go', 'leaves plan mode, and carries it out', task.send, '/go'))
  end
  if task.parent_waits() then
    table.insert(rows, { 'Its task waits for your answer.', 'TenonQuestion' })
  end
  if state.parent ~= '' then
    table.insert(rows, choice('back', 'or <BS>: leaves this subagent', actions.back))
  end
  return rows
end

---@param is_empty boolean Whether the body is.
---@return string subject It changes whenever the rows do, and is empty if there are none.
function M.subject(is_empty)
  local asked, state = task.approval or task.question, task.state()
  local subject = asked and asked.id or is_empty and not task.is_running() and 'welcome' or ''
  subject = subject .. ((current_review() or {}).revisions or '')
  for _, row in ipairs(state and for_state(state) or {}) do
    subject = subject .. '\n' .. row[1]
  end
  return subject
end

---@param is_empty boolean
---@return tenon.PanelRow[]
function M.rows(is_empty)
  local state = task.state()
  local more = state and for_state(state) or {}
  if task.approval then
    return for_approval(task.approval, more)
  elseif task.question then
    return vim.list_extend(for_question(task.question), more)
  end
  return vim.list_extend(is_empty and not task.is_running() and vim.list_slice(WELCOME) or {}, more)
end

return M
