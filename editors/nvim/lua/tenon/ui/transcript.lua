-- Writes a task's events into the panel.
local panel = require('tenon.ui.panel')

local M = {}

local DIFF_HIGHLIGHTS = { ['+'] = 'Added', ['-'] = 'Removed', ['@'] = 'Comment' }

local step_row = 0
---@type integer? Where the open approval begins. It is read from its top.
local approval_row

---@type table<string, fun(event: tenon.Event)>
local draw = {}

function draw.turn_started(event)
  panel.line((panel.last_row() > 0 and '\n> ' or '> ') .. event.prompt, 'Title')
  panel.set_status('working')
end

function draw.user_said(event)
  panel.line('> ' .. event.text, 'Title')
  step_row = panel.last_row()
end

function draw.step_started()
  step_row = panel.last_row()
end

function draw.text(event)
  panel.append(event.text)
end

function draw.retrying(event)
  panel.clear(step_row)
  panel.line('Trying again: ' .. event.reason, 'WarningMsg')
  step_row = panel.last_row()
end

function draw.tool_started(event)
  panel.line('• ' .. event.title, 'Comment')
end

function draw.tool_finished(event)
  if event.summary ~= '' then
    panel.line('  ' .. event.summary, event.ok and 'Comment' or 'WarningMsg')
  end
end

function draw.approval_asked(event)
  ---@type tenon.Approval
  local approval = event.approval
  panel.line('Approve? ' .. approval.title, 'Question')
  approval_row = panel.last_row() - #vim.split(approval.title, '\n')
  for _, warning in ipairs(approval.warnings) do
    panel.line(warning, 'WarningMsg')
  end
  if #approval.unsaved > 0 then
    local names = vim.tbl_map(function(uri)
      return vim.fn.fnamemodify(vim.uri_to_fname(uri), ':.')
    end, approval.unsaved)
    panel.line((':Tenon approve save  saves %s first'):format(table.concat(names, ', ')), 'Question')
  end
  for line in vim.gsplit(approval.diff, '\r?\n', { trimempty = true }) do
    panel.line(line, DIFF_HIGHLIGHTS[line:sub(1, 1)])
  end
  panel.set_status(':Tenon approve  or  :Tenon reject [reason]')
  panel.show()
end

function draw.approval_settled(event)
  approval_row = nil
  local words = { reject = 'Rejected', withdrawn = 'Withdrawn' }
  panel.line('  ' .. (words[event.decision] or 'Approved'), 'Comment')
  panel.set_status('working')
end

function draw.question_asked(event)
  panel.line(event.question, 'Question')
  for _, option in ipairs(event.options) do
    panel.line('- ' .. option)
  end
  panel.set_status('answer with :Tenon TEXT')
  panel.show()
end

function draw.question_settled(event)
  if type(event.answer) == 'string' then
    panel.line('> ' .. event.answer, 'Title')
  end
  panel.set_status('working')
end

function draw.todos(event)
  panel.line(event.text)
end

function draw.notice(event)
  panel.line(event.text, event.level == 'warning' and 'WarningMsg' or 'Comment')
  if not require('tenon.task').running then
    panel.set_status('')
    panel.show()
  end
end

function draw.turn_ended(event)
  approval_row = nil
  if type(event.error) == 'string' and event.error ~= '' then
    panel.line(event.error, 'ErrorMsg')
  end
  panel.set_status(event.outcome)
  panel.show()
end

function draw.server_stopped()
  approval_row = nil
end

---@param event tenon.Event
function M.follow(event)
  if draw[event.type] then
    draw[event.type](event)
    panel.scroll(approval_row)
  end
end

return M
