-- Tells the user of what happens out of sight, without opening a window.
local autocmds = require('tenon.core.autocmds')
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local panel = require('tenon.chat.panel')
local roster = require('tenon.task.roster')
local viewing = require('tenon.task.viewing')

local M = {}

local NEWS = { waiting = 'waits for you', running = 'is running', failed = 'failed', done = 'is done' }
local LEAVE_ALTERNATE_SCREEN = '\27[?1049l\27[0m'
local ENTER_ALTERNATE_SCREEN = '\27[?1049h'

local outlives_window = false

---@param entry tenon.RosterEntry
function M.announce(entry)
  local is_urgent = entry.status == 'waiting' or entry.status == 'failed'
  local message = ('a task %s (:Tenon history): %s'):format(NEWS[entry.status], entry.title)
  notify.unasked(message, is_urgent, function()
    local listed = roster.find(entry.taskId)
    return listed ~= nil and listed.status == entry.status and entry.taskId ~= viewing.id
  end)
end

---Write a line that stays in the terminal after Neovim has given it back. This needs Neovim 0.12.
---@param line string
local function leave_in_terminal(line)
  if vim.api.nvim_ui_send then
    vim.api.nvim_ui_send(LEAVE_ALTERNATE_SCREEN .. line .. '\r\n' .. ENTER_ALTERNATE_SCREEN)
  end
end

local function say_what_goes_on()
  local count = #vim.tbl_filter(function(entry)
    return roster.is_live(entry) and not entry.watched
  end, roster.entries)
  if count == 0 then
    return
  elseif not outlives_window then
    return leave_in_terminal('Tenon: the running turn ended with Neovim. A message continues its task.')
  end
  local subject = count == 1 and 'a task goes on' or count .. ' tasks go on'
  leave_in_terminal(('Tenon: %s. Open Neovim here again, or run `tenon attach`.'):format(subject))
end

events.on('attached', function(event)
  outlives_window = event.outlivesWindow
end)

events.on('roster', function(event)
  local alert = event.alert
  -- The window that watches a task tells of it.
  if alert and not alert.watched then
    M.announce(alert)
  end
end)

events.on('notice', function(event)
  local is_news = event.topic == 'background' or event.topic == 'lost_edit'
  local is_unseen_news = is_news and event.taskId ~= viewing.id
  local is_unseen_problem = event.topic == 'server' and not panel.window()
  if is_unseen_news or is_unseen_problem then
    notify.unasked(event.text, event.level == 'warning')
  end
end)

autocmds.group('signs')('VimLeavePre', say_what_goes_on)

return M
