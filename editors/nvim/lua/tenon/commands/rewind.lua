-- Returns the task to just before a turn that the user chooses.
local actions = require('tenon.commands.actions')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

local EXTENTS = { 'The conversation and the files', 'The conversation alone' }

---@param id string
---@param turn integer
---@param keep_files boolean
local function rewind(id, turn, keep_files)
  server.execute('tenon.rewind', { taskId = id, turn = turn, keepFiles = keep_files }, function(result)
    actions.report(result)
    task.return_to_input(result.prompt)
  end)
end

---@param argument string Empty, or a turn's number and perhaps `keep`.
function M.run(argument)
  local id, prompts, number = task.id, vim.list_slice(task.prompts), tonumber(argument:match('^%d+'))
  if not id or #prompts == 0 then
    return actions.refuse('this task has no turn to rewind.')
  elseif task.parent() then
    return actions.refuse('a subagent cannot be rewound. Use :Tenon back first.')
  elseif task.is_running() then
    return actions.refuse('a turn is running. Use :Tenon cancel first.')
  elseif number then
    return rewind(id, number, vim.endswith(argument, 'keep'))
  end
  vim.ui.select(prompts, { prompt = 'Rewind to before', format_item = actions.one_line }, function(_, turn)
    if turn then
      vim.cmd.redraw() -- Or the second list would start on the first one's last line.
      vim.ui.select(EXTENTS, { prompt = 'Take back' }, function(_, extent)
        if extent then
          rewind(id, turn, extent == 2)
        end
      end)
    end
  end)
end

return M
