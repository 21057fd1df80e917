-- Reads the :Tenon command line, and the slash commands of the input area.
local actions = require('tenon.actions')
local chat = require('tenon.ui.chat')
local task = require('tenon.task')

local M = {}

---@class tenon.Subcommand
---@field run fun(rest: string)
---@field about string
---@field words? string[] What may follow it.
---@field takes? fun(rest: string): any Whether other text belongs to it.

---@type table<string, tenon.Subcommand>
M.SUBCOMMANDS = {
  approve = { run = actions.approve, about = 'Allow what waits', words = { 'save', 'task', 'folder' } },
  cancel = { run = actions.cancel, about = 'Stop the turn' },
  chat = { run = chat.focus, about = 'Write a message' },
  diff = { run = actions.diff, about = "List the task's changes" },
  history = { run = actions.history, about = 'Reopen a task' },
  mcp = { run = actions.mcp, about = 'Show the MCP servers' },
  model = {
    run = actions.model,
    about = 'Choose the model',
    takes = function(rest)
      return not rest:find('%s')
    end,
  },
  new = { run = actions.new, about = 'Start a new task' },
  plan = { run = actions.plan, about = 'Plan without changing anything', words = { 'on', 'off' } },
  redo = { run = actions.redo, about = 'Put back what undo took' },
  reject = { run = actions.reject, about = 'Refuse what waits', takes = actions.is_asked },
  review = { run = actions.review, about = 'Go to the waiting edit' },
  stop = {
    run = actions.stop,
    about = 'End background commands',
    takes = function(rest)
      return rest:match('^%d+$')
    end,
  },
  suggest = { run = actions.suggest, about = 'Toggle suggestions', words = { 'on', 'off' } },
  undo = { run = actions.undo, about = "Take back the last turn's changes", words = { 'all' } },
}

---@param text string
---@return boolean ran False if the text is no subcommand, or merely starts like one.
local function run_subcommand(text)
  local word, rest = text:match('^(%S*)%s*(.*)$')
  local subcommand = M.SUBCOMMANDS[word]
  if not subcommand then
    return false
  end
  local takes = subcommand.takes
  if rest == '' or vim.list_contains(subcommand.words or {}, rest) or takes and takes(rest) then
    subcommand.run(rest)
    return true
  end
  return false
end

---@param invocation vim.api.keyset.create_user_command.command_args
function M.run(invocation)
  local text, selection = vim.trim(invocation.args), nil
  if invocation.range > 0 then
    local uri = require('tenon.documents').uri(vim.api.nvim_get_current_buf())
    if not uri then
      return actions.refuse('a range needs a file. Give this buffer a name first.')
    end
    local first, after = invocation.line1 - 1, invocation.line2
    local range = { start = { line = first, character = 0 }, ['end'] = { line = after, character = 0 } }
    selection = { uri = uri, range = range }
    if text == '' or text == 'chat' then
      return chat.focus_with(selection)
    end
  end
  if text == '' then
    chat.show()
  elseif selection or not run_subcommand(text) then
    -- Whoever asks for a plan expects no edits.
    if text:match('^plan%s') then
      task.set_mode('plan')
    end
    task.say(text, selection)
  end
end

---Takes what was written in the input area.
---@param text string
---@param selection? { uri: string, range: lsp.Range }
---@return boolean taken
function M.submit(text, selection)
  local word, rest = text:match('^/(%S+)%s*(.*)$')
  if word == 'plan' or word == 'act' then
    task.set_mode(word)
    return rest == '' or task.say(rest, selection)
  elseif word == 'new' then
    return actions.new() and (rest == '' or task.say(rest, selection))
  elseif word == 'help' and rest == '' then
    vim.cmd('stopinsert | tab help tenon')
    return true
  elseif M.SUBCOMMANDS[word] then
    if not run_subcommand(text:sub(2)) then
      actions.refuse(('/%s cannot take that text.'):format(word))
      return false
    end
    return true
  end
  return task.say(text, selection)
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local before = vim.trim(line:sub(1, #line - #lead):match('Te?n?o?n?%s(.*)') or '')
  local words = M.SUBCOMMANDS[before] and M.SUBCOMMANDS[before].words
  if vim.startswith(lead, '@') then
    return vim.tbl_map(function(path)
      return '@' .. path
    end, vim.fn.getcompletion(lead:sub(2), 'file'))
  elseif before == '' then
    words = vim.fn.sort(vim.tbl_keys(M.SUBCOMMANDS))
  elseif before == 'model' then
    words = actions.model_names()
  end
  return words and vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words) or vim.fn.getcompletion(lead, 'file')
end

return M
