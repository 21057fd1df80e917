-- The subcommands that go back: to an earlier message, or to the files as they were.
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local picker = require('tenon.ui.picker')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

local EXTENTS = { 'The conversation and the files', 'The conversation alone' }

---@param result { message: string, complete: boolean, prompt?: string, attachments?: tenon.Attachments }
local function report(result)
  events.notice(result.message, result.complete)
  task.return_to_input(result.prompt or '', nil, result.attachments)
end

---@param how ''|'all'|'doubtful'|'skip'|'preview'
function M.undo(how)
  ---@type table<string, any>
  local argument = { taskId = task.main_id() }
  if how ~= '' then
    argument[how] = true
  end
  server.execute('tenon.undo', argument, report)
end

function M.redo()
  server.execute('tenon.redo', { taskId = task.main_id() }, report)
end

---@param point tenon.RewindPoint
---@return string
local function describe(point)
  return picker.one_line(point.message and '(during the turn) ' .. point.text or point.text or '')
end

---@param argument string Empty, or a turn's number or `m` and a message's, and perhaps `keep`.
function M.rewind(argument)
  local id = task.id
  ---@param point tenon.RewindPoint
  ---@param keep_files boolean
  local function rewind(point, keep_files)
    local params = { taskId = id, turn = point.turn, message = point.message, keepFiles = keep_files }
    server.execute('tenon.rewind', params, report)
  end
  if not id or #task.prompts == 0 then
    return notify.warn('this task has no turn to rewind.')
  elseif task.parent() then
    return notify.warn('a subagent cannot be rewound. Use :Tenon back first.')
  elseif task.is_running() then
    return notify.warn('a turn is running. Use :Tenon cancel first.')
  elseif argument ~= '' then
    local point = { turn = tonumber(argument:match('^%d+')), message = tonumber(argument:match('^m(%d+)')) }
    return rewind(point, vim.endswith(argument, 'keep'))
  end
  picker.select('Rewind to before', vim.list_slice(task.rewind_points), describe, function(point)
    vim.cmd.redraw() -- Or the second list would start on the first one's last line.
    picker.select('Take back', EXTENTS, tostring, function(_, extent)
      rewind(point, extent == 2)
    end)
  end)
end

return M
