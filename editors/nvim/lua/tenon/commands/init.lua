-- Reads the :Tenon command line, and runs its subcommands.
local approvals = require('tenon.review.approvals')
local changes = require('tenon.commands.changes')
local chat = require('tenon.chat')
local commit = require('tenon.commands.commit')
local documents = require('tenon.server.documents')
local events = require('tenon.core.events')
local history = require('tenon.commands.history')
local inline_edit = require('tenon.inline_edit')
local inline_targets = require('tenon.inline_edit.target')
local input_history = require('tenon.chat.input_history')
local models = require('tenon.commands.models')
local next_edit = require('tenon.next_edit')
local notify = require('tenon.core.notify')
local results = require('tenon.review.results')
local review = require('tenon.review')
local server = require('tenon.server')
local setup = require('tenon.commands.setup')
local suggest = require('tenon.suggest')
local task = require('tenon.task')
local task_list = require('tenon.commands.task_list')
local worktrees = require('tenon.commands.worktrees')

local M = {}

---@param name string
---@return fun(argument: string)
local function slash_command(name)
  return function(argument)
    task.send(('/%s %s'):format(name, argument))
  end
end

---@param how ''|'on'|'off'
local function switch_plan_mode(how)
  local is_on = how == 'on' or (how == '' and task.mode == 'act')
  task.set_mode(is_on and 'plan' or 'act')
  notify.info(is_on and 'plan mode is on.' or 'plan mode is off.')
end

---@param how ''|'on'|'off'
local function switch_suggestions(how)
  if how == '' then
    suggest.toggle()
  else
    suggest.enable(how == 'on')
  end
end

---@param how ''|'dismiss'
local function run_next_edit(how)
  if how == 'dismiss' then
    next_edit.dismiss()
  else
    next_edit.accept_or_trigger()
  end
end

---@param how ''|'keep'|'revert'|'comment'|'close'
local function run_review(how)
  local actions = {
    keep = review.accept_hunk,
    revert = review.reject_hunk,
    comment = review.reject_with_reason,
    close = review.close_review,
  }
  local action = actions[how] or review.open
  action()
end

---@param argument string A verdict on the edit that is open, or an instruction for a new one.
---@param range? lsp.Range
local function run_inline_edit(argument, range)
  local verdicts = { accept = inline_edit.accept, reject = inline_edit.reject, refine = inline_edit.refine }
  if verdicts[argument] then
    verdicts[argument]()
  else
    inline_edit.start(range or inline_targets.range_here(), argument)
  end
end

---What may follow a subcommand is one of its `words`, or text that matches one of its `patterns`.
---@type table<string, { run: fun(argument: string), words?: string[], patterns?: string[] }>
local SUBCOMMANDS = {
  approve = { run = approvals.approve, words = { 'save', 'task', 'folder' } },
  back = { run = task.open_parent },
  cancel = { run = task.cancel },
  chat = { run = chat.focus },
  commit = { run = commit.draft, words = { 'doubtful' } },
  copy = { run = chat.copy_last_reply },
  diff = { run = changes.show },
  discard = { run = worktrees.discard },
  edit = { run = review.edit },
  history = { run = task_list.run, words = { 'search', 'rename', 'delete' } },
  ['inline-edit'] = { run = run_inline_edit, words = { 'accept', 'reject', 'refine' } },
  mcp = { run = slash_command('mcp') },
  merge = { run = worktrees.merge, words = { 'resolve', 'protected' } },
  model = { run = models.model, patterns = { '^%S+$' } },
  new = { run = task.start_new },
  ['next-edit'] = { run = run_next_edit, words = { 'dismiss' } },
  plan = { run = switch_plan_mode, words = { 'on', 'off' } },
  provider = { run = models.provider, patterns = { '^%S+$' } },
  redo = { run = history.redo },
  reject = { run = approvals.reject },
  review = { run = run_review, words = { 'keep', 'revert', 'comment', 'close' } },
  rewind = { run = history.rewind, patterns = { '^m?%d+$', '^m?%d+ +keep$' } },
  setup = { run = setup.run, words = { 'key', 'settings', 'log' } },
  stop = { run = slash_command('stop'), patterns = { '^%d+$' } },
  suggest = { run = switch_suggestions, words = { 'on', 'off' } },
  trust = { run = chat.show_trust_card },
  undo = { run = history.undo, words = { 'all', 'doubtful', 'skip', 'preview' } },
  worktree = { run = worktrees.switch, words = { 'on', 'off' } },
}

---Tell a subcommand from a task that merely starts like one.
---@param name string
---@param argument string
---@return boolean
local function is_subcommand(name, argument)
  local subcommand = SUBCOMMANDS[name]
  if not subcommand then
    return false
  elseif argument == '' or vim.list_contains(subcommand.words or {}, argument) then
    return true
  elseif name == 'reject' then
    return task.approval ~= nil or review.is_waiting() or approvals.was_overtaken()
  end
  return vim.iter(subcommand.patterns or {}):any(function(pattern)
    return argument:find(pattern) ~= nil
  end)
end

---@param invocation vim.api.keyset.create_user_command.command_args
function M.run(invocation)
  local text = vim.trim(invocation.args)
  -- As a message, this would have the task work in the user's own files.
  text = text:gsub('^new%s+%-%-worktree', '--worktree'):gsub('^%-%-worktree', '/new %0')
  local name, argument = text:match('^(%S*)%s*(.*)$')
  local selection
  if invocation.range > 0 then
    local uri = documents.uri(0)
    if not uri then
      return notify.warn('a range needs a file. Give this buffer a name first.')
    end
    local start = { line = invocation.line1 - 1, character = 0 }
    selection = { uri = uri, range = { start = start, ['end'] = { line = invocation.line2, character = 0 } } }
  end
  if name == 'inline-edit' then
    run_inline_edit(argument, selection and selection.range)
  elseif selection and (text == '' or text == 'chat') then
    chat.focus_with(selection)
  elseif text == '' then
    chat.show_task()
  elseif not selection and is_subcommand(name, argument) then
    SUBCOMMANDS[name].run(argument)
  else
    if name == 'plan' and argument ~= '' then
      task.set_mode('plan') -- Whoever asks for a plan expects no edits.
    elseif name == 'worktree' and argument ~= '' then
      task.set_wants_worktree(true) -- Whoever asks for one expects their own files to stay as they are.
    end
    input_history.add(text)
    task.send(text, selection)
  end
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local before = vim.trim(line:sub(1, #line - #lead):match('Te?n?o?n?%s(.*)') or '')
  local words = vim.tbl_get(SUBCOMMANDS, before, 'words')
  if vim.startswith(lead, '@') then
    return vim.tbl_map(function(path)
      return '@' .. path
    end, vim.fn.getcompletion(lead:sub(2), 'file'))
  elseif before == '' and vim.startswith(lead, '/') then
    local params = { word = lead, uri = server.cwd_uri(), handles = task.OWN_COMMANDS }
    return vim.tbl_map(function(offer)
      return offer.text
    end, server.await('tenon/complete', params) or {})
  elseif before == '' then
    words = vim.fn.sort(vim.tbl_keys(SUBCOMMANDS))
  elseif before == 'model' or before == 'provider' then
    words = models.names(before)
  elseif not words then
    return vim.fn.getcompletion(lead, 'file')
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

events.on('slash_command', function(event)
  if event.name == 'help' then
    vim.cmd('stopinsert | tab help tenon')
  elseif event.name == 'changes' then
    results.open()
  elseif event.name == 'search' then
    task_list.search(event.argument)
  elseif event.name == 'delete' then
    task_list.delete_shown()
  else
    SUBCOMMANDS[event.name].run(event.argument)
  end
end)

return M
