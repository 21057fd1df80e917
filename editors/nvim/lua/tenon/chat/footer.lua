-- The panel's footer: what the user is asked, and the ways to answer.
local approvals = require('tenon.review.approvals')
local diffs = require('tenon.chat.diffs')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local fixes = require('tenon.task.fixes')
local panel_buffer = require('tenon.chat.panel_buffer')
local pending = require('tenon.review.pending')
local review = require('tenon.review')
local task = require('tenon.task')
local transcript = require('tenon.chat.transcript')
local windows = require('tenon.ui.windows')

local M = {}

local WELCOME = {
  { 'Say what to do, with :Tenon TASK or :Tenon chat.', 'TenonDim' },
  { '@ attaches a file, and / starts a command.', 'TenonDim' },
  { ':Tenon worktree gives the task a working copy of its own.', 'TenonDim' },
  { ':Tenon setup chooses the service and the model.', 'TenonDim' },
  { ':help tenon has the rest.', 'TenonDim' },
}

---@type string[] What the footer was last drawn from.
local drawn_from = {}

---@param words string
---@param description string
---@param action fun(argument: any)
---@param argument? any
---@return tenon.PanelRow
local function choice(words, description, action, argument)
  local text = ('  :Tenon %-16s%s'):format(words, description):gsub('%s+$', '')
  return { text, 'TenonChoice', action = action, argument = argument }
end

---Return a choice whose subcommand is in a higher layer.
---@param name string
---@param argument string
---@param description string
---@return tenon.PanelRow
local function subcommand_choice(name, argument, description)
  local event = { type = 'slash_command', name = name, argument = argument }
  return choice(name .. ' ' .. argument, description, events.emit, event)
end

---@param approval tenon.Approval
---@return tenon.PanelRow[]
local function approval_rows(approval)
  local rows = { { 'Approve? ' .. approval.title, 'TenonQuestion' } }
  for _, warning in ipairs(approval.warnings) do
    table.insert(rows, { warning, 'TenonWarning', has_code = true })
  end
  if #approval.files > 0 then
    table.insert(rows, choice('review', 'hunk by hunk, in the file', review.open))
    table.insert(rows, choice('edit', 'change it first', review.edit))
  end
  table.insert(rows, choice('approve', '', approvals.approve))
  if #approval.unsaved > 0 then
    local names = vim.tbl_map(function(uri)
      local path = vim.uri_to_fname(uri)
      return vim.fs.relpath(task.worktree() or vim.fn.getcwd(), path) or path
    end, approval.unsaved)
    local description = ('saves %s first'):format(table.concat(names, ', '))
    table.insert(rows, choice('approve save', description, approvals.approve, 'save'))
  end
  if approval.always ~= '' then
    local always = choice('approve task', 'always: ' .. approval.always, approvals.approve, 'task')
    always.has_code = true
    table.insert(rows, always)
    table.insert(rows, choice('approve folder', 'the same, in later tasks too', approvals.approve, 'folder'))
  end
  table.insert(rows, choice('reject [reason]', '', approvals.reject_with_reason))
  for _, tip in ipairs(approval.tips or {}) do
    table.insert(rows, { tip, 'TenonDim', has_code = true })
  end
  return rows
end

---Return what an approval would write, without the files whose hunks are on the screen.
---@param approval tenon.Approval
---@return tenon.PanelRow[]
local function diff_rows(approval)
  local edit = pending.find(approval.id)
  if not edit then
    return diffs.rows(approval.diff)
  end
  local rows = {}
  for _, file in ipairs(edit.files) do
    if file.kind == 'delete' or not windows.showing(documents.buffer(file.uri) or -1) then
      vim.list_extend(rows, diffs.coloured_rows(file.diff, file.path))
    end
  end
  return rows
end

---@param options string[]
---@return tenon.PanelRow[]
local function question_rows(options)
  local rows = {}
  for number, option in ipairs(options) do
    local text = ('  %d. %s'):format(number, option)
    table.insert(rows, { text, 'TenonChoice', action = task.send, argument = tostring(number) })
  end
  local how = #rows > 0 and ':Tenon NUMBER, or in your own words.' or ':Tenon TEXT.'
  table.insert(rows, { 'Answer with ' .. how, 'TenonDim' })
  return rows
end

---@return tenon.PanelRow[]
local function fix_rows()
  local rows = {}
  for _, name in ipairs(task.fixes) do
    local fix = fixes[name]
    if fix then
      table.insert(rows, subcommand_choice(fix.name, fix.argument, fix.description))
    elseif name == 'continue' then
      table.insert(rows, choice('Continue.', 'goes on with the task', task.send, 'Continue.'))
    end
  end
  if #rows > 0 then
    -- The cursor rests on the first row, where a spare Enter must do nothing.
    table.insert(rows, 1, { 'What may help:', 'TenonQuestion' })
  end
  return rows
end

---@param state tenon.State
---@return tenon.PanelRow[]
local function unmerged_rows(state)
  local rows = {
    { 'The work is in a worktree, not yet in your files.', 'TenonQuestion' },
    subcommand_choice('review', '', 'keep or revert each hunk'),
    subcommand_choice('merge', '', 'brings it into your files'),
    subcommand_choice('discard', '', 'drops it'),
  }
  if #state.conflicts > 0 then
    rows[1] = { 'In conflict with your lines: ' .. table.concat(state.conflicts, ', '), 'TenonWarning' }
    table.insert(rows, 2, subcommand_choice('merge', 'resolve', 'hands that to the task'))
  end
  return rows
end

---@param state tenon.State
---@return tenon.PanelRow[]
local function state_rows(state)
  local rows = {}
  for _, message in ipairs(state.queued) do
    local command = '/unqueue ' .. message.id
    table.insert(rows, { 'Queued: ' .. message.text, 'TenonUser', action = task.send, argument = command })
  end
  if #rows > 0 then
    local description = task.approval and 'takes it back; the approval still waits' or 'takes it back'
    table.insert(rows, choice('/unqueue', description, task.send, '/unqueue'))
  end
  if state.planReady then
    -- The cursor rests on the first row, where a spare Enter must do nothing.
    table.insert(rows, { 'The plan is ready. Go ahead, or say what to change.', 'TenonQuestion' })
    table.insert(rows, choice('/go', 'leaves plan mode, and carries it out', task.send, '/go'))
  end
  if state.unmerged and not state.running and not task.parent() then
    vim.list_extend(rows, unmerged_rows(state))
  end
  if task.parent_waits() then
    table.insert(rows, { 'Its task waits for your answer.', 'TenonQuestion' })
  end
  if task.parent() then
    table.insert(rows, choice('back', 'or <BS>: leaves this subagent', task.open_parent))
  end
  return rows
end

---Draw the footer if it has changed.
---@return boolean changed
function M.update()
  local rows = {}
  if task.approval then
    rows = approval_rows(task.approval)
  elseif task.question then
    rows = question_rows(task.question.options)
  elseif task.wants_worktree and not task.is_running() then
    rows = {
      { 'The next message starts a task in a worktree.', 'TenonQuestion' },
      subcommand_choice('worktree', 'off', 'works in your files'),
    }
  elseif panel_buffer.end_row() == 0 and panel_buffer.text(0) == '' and not task.is_running() then
    rows = vim.list_slice(WELCOME)
  elseif not task.is_running() and not task.parent() then
    rows = fix_rows()
  end
  vim.list_extend(rows, transcript.held_notice_rows())
  local state = task.state()
  vim.list_extend(rows, state and state_rows(state) or {})
  -- Colouring a diff is slow, so the comparison is of what it is made from.
  local asked = task.approval or task.question or {}
  local sources = { panel_buffer.buffer(), rows, asked.id or '' }
  for _, file in ipairs(vim.tbl_get(pending.find(asked.id) or {}, 'files') or {}) do
    table.insert(sources, file.revised and file.diff or nil)
  end
  if vim.deep_equal(sources, drawn_from) then
    return false
  end
  drawn_from = sources
  -- The diff may be long, so it comes last.
  panel_buffer.set_footer(
    vim.list_extend(vim.list_slice(rows), task.approval and diff_rows(task.approval) or {})
  )
  return true
end

return M
