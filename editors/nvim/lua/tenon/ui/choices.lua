-- The panel's footer: what the user is asked, and the ways to answer.
local actions = require('tenon.actions')
local task = require('tenon.task')
local transcript = require('tenon.ui.transcript')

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
  local buf = require('tenon.documents').buffer(file.uri)
  return #file.hunks > 0 and buf ~= nil and vim.fn.bufwinid(buf) ~= -1
end

---@param approval tenon.Approval
---@return tenon.PanelRow[]
local function for_approval(approval)
  local rows = { { 'Approve? ' .. approval.title, 'TenonQuestion' } }
  for _, warning in ipairs(approval.warnings) do
    table.insert(rows, { warning, 'TenonWarning' })
  end
  if #approval.files > 0 then
    table.insert(rows, choice('review', 'hunk by hunk, in the file', actions.review))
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
  if #approval.files > 0 and vim.iter(approval.files):all(is_reviewed_on_screen) then
    return rows
  end
  return vim.list_extend(rows, transcript.diff_rows(approval.diff))
end

---@param question tenon.Question
---@return tenon.PanelRow[]
local function for_question(question)
  local rows = {}
  for number, option in ipairs(question.options) do
    local function answer()
      task.say(tostring(number))
    end
    table.insert(rows, { ('  %d. %s'):format(number, option), 'TenonChoice', action = answer })
  end
  local how = #rows > 0 and ':Tenon NUMBER, or in your own words.' or ':Tenon TEXT.'
  return vim.list_extend(rows, { { 'Answer with ' .. how, 'TenonDim' } })
end

---@param is_empty boolean Whether the body is.
---@return tenon.PanelRow[]
function M.rows(is_empty)
  if task.approval then
    return for_approval(task.approval)
  elseif task.question then
    return for_question(task.question)
  end
  return is_empty and not task.is_running() and WELCOME or {}
end

return M
