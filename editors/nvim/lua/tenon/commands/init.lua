-- Reads the :Tenon command line.
local actions = require('tenon.commands.actions')
local chat = require('tenon.chat')
local models = require('tenon.commands.models')
local task = require('tenon.task')

local M = {}

---@class tenon.Subcommand
---@field run fun(rest: string)
---@field words? string[] What may follow it.
---@field takes? fun(rest: string): any Whether other text belongs to it.

---@param name string
---@return fun(rest: string)
local function slash(name)
  return function(rest)
    task.send(('/%s %s'):format(name, rest))
  end
end

---@param pattern string
---@return fun(rest: string): string?
local function like(pattern)
  return function(rest)
    return rest:match(pattern)
  end
end

---@type table<string, tenon.Subcommand>
M.SUBCOMMANDS = {
  approve = { run = actions.approve, words = { 'save', 'task', 'folder' } },
  back = { run = actions.back },
  cancel = { run = actions.cancel },
  chat = { run = chat.focus },
  diff = { run = actions.diff },
  edit = { run = actions.edit },
  history = { run = actions.history },
  mcp = { run = slash('mcp') },
  model = { run = models.model, takes = like('^%S+$') },
  new = { run = task.start_new },
  ['next-edit'] = { run = actions.next_edit, words = { 'dismiss' } },
  plan = { run = actions.plan, words = { 'on', 'off' } },
  provider = { run = models.provider, takes = like('^%S+$') },
  redo = { run = actions.redo },
  reject = { run = actions.reject, takes = actions.is_asked },
  review = { run = actions.review },
  rewind = {
    run = require('tenon.commands.rewind').run,
    takes = function(rest)
      return rest:match('^%d+$') or rest:match('^%d+ +keep$')
    end,
  },
  stop = { run = slash('stop'), takes = like('^%d+$') },
  suggest = { run = actions.suggest, words = { 'on', 'off' } },
  undo = { run = actions.undo, words = { 'all', 'doubtful', 'skip', 'preview' } },
}

---The slash commands that the server leaves to the plugin.
M.HANDLES = { 'approve', 'diff', 'help', 'history', 'model', 'reject', 'review', 'rewind', 'suggest' }

---@param name string One of those.
---@param argument string
function M.run_slash_command(name, argument)
  if name == 'help' then
    vim.cmd('stopinsert | tab help tenon')
  else
    M.SUBCOMMANDS[name].run(argument)
  end
end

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
    local uri = require('tenon.server.documents').uri(vim.api.nvim_get_current_buf())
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
    require('tenon.chat.input_history').add(text)
    task.send(text, selection)
  end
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
  elseif before == '' and vim.startswith(lead, '/') then
    local server = require('tenon.server')
    return vim.tbl_map(
      function(offer)
        return offer.text
      end,
      server.await('tenon/complete', { word = lead, uri = server.folder_params().uri, handles = M.HANDLES })
        or {}
    )
  elseif before == '' then
    words = vim.fn.sort(vim.tbl_keys(M.SUBCOMMANDS))
  elseif before == 'model' or before == 'provider' then
    words = models.names(before)
  end
  return words and vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words) or vim.fn.getcompletion(lead, 'file')
end

return M
