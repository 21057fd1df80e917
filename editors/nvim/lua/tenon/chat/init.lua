-- Joins the current task to the panel and the input area.
local approvals = require('tenon.review.approvals')
local autocmds = require('tenon.core.autocmds')
local events = require('tenon.core.events')
local executable = require('tenon.server.executable')
local footer = require('tenon.chat.footer')
local input = require('tenon.chat.input')
local layout = require('tenon.chat.layout')
local markdown = require('tenon.chat.markdown')
local notify = require('tenon.core.notify')
local panel = require('tenon.chat.panel')
local panel_buffer = require('tenon.chat.panel_buffer')
local review = require('tenon.review')
local review_keys = require('tenon.review.keys')
local roster = require('tenon.task.roster')
local server = require('tenon.server')
local signs = require('tenon.chat.signs')
local status = require('tenon.chat.status')
local task = require('tenon.task')
local transcript = require('tenon.chat.transcript')
local trust_card = require('tenon.chat.trust_card')
local windows = require('tenon.ui.windows')
require('tenon.ui.highlights')

local api = vim.api

local M = {}

local USER_EVENTS = {
  turn_started = 'TenonTurnStarted',
  turn_ended = 'TenonTurnEnded',
  approval_asked = 'TenonApprovalAsked',
  question_asked = 'TenonQuestionAsked',
  tool_finished = 'TenonToolFinished',
}
local TURN_EVENTS = { 'turn_started', 'approval_asked', 'question_asked', 'turn_ended' }

---@type table<integer, fun()> During a redraw, what puts each reader back at their place, by window.
local saved_views = {}
local last_status = ''
---@type string[] The task and its last model, when the server was last asked which model comes next.
local model_asked_for = {}

---@param name string
---@param data? table
local function fire_user_event(name, data)
  api.nvim_exec_autocmds('User', { pattern = name, data = data, modeline = false })
end

---The user may have deleted the panel's buffer. Its text is then fetched again.
local function restore_buffer()
  if not panel_buffer.exists() then
    transcript.draw({ type = 'reset' })
    task.redraw()
  end
end

local function save_views()
  local following = panel.following_windows()
  for _, win in ipairs(panel_buffer.windows()) do
    if not vim.list_contains(following, win) then
      saved_views[win] = api.nvim_win_call(win, panel_buffer.save_view)
    end
  end
end

---Draw an event, and scroll the windows that follow the text.
---@param event tenon.Event
local function draw(event)
  local end_row = panel_buffer.end_row()
  local is_asked_for = event.type == 'trust_card' and event.again
  local all_follow = event.type == 'message_sent' or event.type == 'replayed' or is_asked_for
  local following = all_follow and panel_buffer.windows() or panel.following_windows()
  transcript.draw(event)
  local is_new_footer = footer.update()
  -- A user who is choosing in the footer keeps their place.
  local may_be_choosing = panel_buffer.has_footer()
    and not is_new_footer
    and panel_buffer.end_row() == end_row
  if not may_be_choosing or event.type == 'replayed' then
    panel.scroll_to_end(following)
  end
  for win, restore in pairs(saved_views) do
    api.nvim_win_call(win, restore)
  end
  saved_views = {}
end

---Only what the user began in this Neovim opens the panel.
---@param event tenon.Event
---@return boolean
local function opens_panel(event)
  if event.type == 'message_sent' or event.type == 'replayed' then
    return not event.again
  elseif event.type == 'notice' then
    local is_for_this_window = event.taskId == nil or task.is_mine(event.taskId)
    return is_for_this_window and not event.topic and not task.is_running()
  end
  return vim.list_contains(TURN_EVENTS, event.type) and task.is_mine(task.id)
end

local function report_visibility()
  task.set_visible(panel.window() ~= nil)
end

local function update_status()
  panel.update_bars()
  if status.line() ~= last_status then
    last_status = status.line()
    fire_user_event('TenonStatusChanged')
    vim.cmd('redrawstatus!')
  end
end

local function follow_model()
  local state = task.main_state()
  local current = state and { state.taskId, state.model } or {}
  if server.client() and not vim.deep_equal(current, model_asked_for) then
    model_asked_for = current
    M.update_model_name()
  end
end

---@param event tenon.Event A `message_returned`.
local function return_message(event)
  if event.taskId and event.taskId ~= task.main_id() then
    input.keep_for(event.taskId, event.text, event.attachments)
  else
    input.put(M.show(), event.text, event.attachments)
  end
end

---@param event tenon.Event
local function on_task_event(event)
  local kind = event.type
  status.update(event)
  if kind == 'notice' and event.topic == 'untrusted' then
    trust_card.fetch()
  end
  if event.past then
    return transcript.draw(event)
  elseif kind == 'message_returned' then
    return return_message(event)
  elseif kind == 'state_changed' and not panel_buffer.exists() then
    return update_status() -- Other windows' tasks are no reason to make the buffer.
  elseif kind == 'message_sent' then
    input.note_message_sent()
  end
  if kind ~= 'reset' then
    restore_buffer()
  elseif event.again then
    save_views()
    return transcript.draw(event)
  else
    input.follow_task(event.by_message)
  end
  draw(event)
  if opens_panel(event) then
    panel.show()
  end
  layout.update()
  report_visibility()
  follow_model()
  update_status()
end

---@return integer? win
function M.show()
  restore_buffer()
  footer.update()
  local win = panel.show()
  report_visibility()
  return win
end

---Show the panel. If it has no task, open the one that most needs the user.
function M.show_task()
  M.show()
  local entry = task.to_reopen()
  if entry and input.is_empty() then
    task.open(entry.taskId)
  elseif executable.find() then
    server.ensure()
  end
end

---Show the turn that a closed window left running. One that has ended since only gets a sign.
---@param event tenon.Event An `attached`.
local function reopen(event)
  local entry = task.to_reopen()
  if event.again or not entry then
    return
  end
  -- A message that is being written is meant for a new task.
  local is_writing = not input.is_empty() or vim.fn.getcmdline():find('^%A*Tenon ') ~= nil
  if roster.is_live(entry) and not is_writing then
    task.open(entry.taskId)
  else
    signs.announce(entry)
  end
end

---Ask which model the next message goes to, and show its name.
---@param on_known? fun(name: string)
function M.update_model_name(on_known)
  server.request('tenon/status', { uri = server.cwd_uri(), taskId = task.main_id() }, function(result)
    status.model = result.model or ''
    panel.update_bars()
    if on_known then
      on_known(status.model)
    end
  end, function()
    return true -- The next message tells of a fault in the settings.
  end)
end

function M.show_trust_card()
  M.show()
  trust_card.fetch(true)
end

---Copy a reply's Markdown to the register that the user named, or else to the unnamed one and the clipboard.
---@param row number In the panel.
local function copy_reply(row)
  local reply = transcript.reply_at(row)
  if not reply then
    return notify.warn('there is no reply to copy.')
  end
  vim.fn.setreg(vim.v.register, reply, 'l')
  if vim.v.register == '"' and vim.fn.has('clipboard') == 1 then
    vim.fn.setreg('+', reply)
  end
  notify.info('copied the reply.')
end

function M.copy_last_reply()
  copy_reply(math.huge)
end

---@param selection? tenon.Selection
function M.focus_with(selection)
  local win = M.show()
  if win then
    input.focus(win, selection)
    M.update_model_name() -- This also starts the server while the user writes.
  end
end

function M.focus()
  M.focus_with(nil)
end

local function close()
  for _, find_window in ipairs({ input.window, panel.window }) do
    local win = find_window()
    if win and not pcall(api.nvim_win_close, win, false) then
      api.nvim_win_call(win, vim.cmd.enew) -- It is the last window.
    end
  end
  report_visibility()
end

function M.toggle()
  if panel.window() then
    close()
  else
    M.focus()
  end
end

local function open_or_choose()
  local action, argument = panel_buffer.action_at(vim.fn.line('.') - 1)
  if action then
    action(argument)
  elseif vim.fn.foldlevel('.') > 0 then
    vim.cmd('normal! za')
  end
end

---Open the file under the cursor as `gF` does, but not in the panel's window.
local function open_file_at_cursor()
  local name = vim.fn.expand('<cfile>')
  local worktree = task.worktree() or ''
  local folders = vim.fn.isdirectory(worktree) == 1 and vim.fn.escape(worktree, ' ,') or ',,'
  local path = vim.fn.findfile(name, folders) --[[@as string]]
  if path == '' then
    return notify.warn('there is no such file.')
  end
  local from = math.max(vim.fn.col('.') - #name, 1)
  local pattern = vim.pesc(name) .. '[`"]?[:(, ]+l?i?n?e? ?(%d+)'
  local line = tonumber(api.nvim_get_current_line():match(pattern, from))
  windows.enter(vim.fn.bufadd(path))
  if line then
    vim.fn.cursor(math.min(line, vim.fn.line('$')), 1)
    vim.cmd('normal! zv')
  end
end

---@param event { buf: integer, match: string }
local function map_keys(event)
  local function map(key, action, description)
    vim.keymap.set('n', key, action, { buffer = event.buf, desc = 'Tenon: ' .. description })
  end
  map('q', close, 'close')
  map('<C-c>', task.cancel, 'cancel')
  map(review_keys.KEYS['accept-hunk'], approvals.approve, 'approve')
  map(review_keys.KEYS['reject-hunk'], approvals.reject, 'reject')
  map(review_keys.KEYS['reject-with-reason'], approvals.reject_with_reason, 'reject with a reason')
  map(review_keys.KEYS['edit'], review.edit, 'change the proposal')
  map(trust_card.KEY, function()
    trust_card.trust_if_seen(M.show())
  end, 'trust the project')
  if event.match == 'tenon' then
    map('gy', function()
      copy_reply(vim.fn.line('.') - 1)
    end, 'copy the reply')
    map('<CR>', open_or_choose, 'open or choose')
    map('<BS>', task.open_parent, 'leave the subagent')
    map('gf', open_file_at_cursor, 'open the file')
    map('gF', open_file_at_cursor, 'open the file')
    map('i', M.focus, 'write')
    map('a', M.focus, 'write')
  end
end

---Quitting the last window with a file in it should not leave the user in the panel.
local function close_if_alone()
  local others = vim.tbl_filter(function(win)
    return win ~= panel.window() and win ~= input.window() and api.nvim_win_get_config(win).relative == ''
  end, api.nvim_tabpage_list_wins(0))
  if #others == 1 and others[1] == api.nvim_get_current_win() then
    close()
  end
end

local function on_resized()
  if panel_buffer.exists() and not panel_buffer.has_footer() then
    panel.scroll_to_end(panel.following_windows())
  end
  panel.update_bars()
  local has_misfit_tables = markdown.table_width and markdown.table_width ~= panel.width()
  if has_misfit_tables and panel.window() and server.client() then
    markdown.table_width = nil
    task.redraw()
  end
end

task.on_event = on_task_event

events.on('attached', reopen)

events.on('*', function(event)
  local asks = event.type == 'approval_asked' or event.type == 'question_asked'
  -- What is in the input area is meant for the task that is shown.
  if asks and task.may_take_panel(event.taskId) and input.is_empty() then
    task.open(event.taskId)
  end
  local is_followed_here = event.taskId == task.id or task.is_mine(event.taskId)
  if USER_EVENTS[event.type] and is_followed_here and not task.parent(event.taskId) then
    fire_user_event(USER_EVENTS[event.type], event)
  end
end)

local on = autocmds.group('chat')
on('QuitPre', close_if_alone)
on('WinResized', on_resized)
on('WinEnter', vim.schedule_wrap(layout.update))
on({ 'BufWinEnter', 'TabEnter', 'WinClosed' }, vim.schedule_wrap(report_visibility))
on('FileType', map_keys, { 'tenon', 'tenon-input' })

return M
