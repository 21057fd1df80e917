-- Joins the current task to the panel and the input area.
local actions = require('tenon.actions')
local choices = require('tenon.ui.choices')
local input = require('tenon.ui.input')
local page = require('tenon.ui.page')
local panel = require('tenon.ui.panel')
local status = require('tenon.ui.status')
local task = require('tenon.task')
local transcript = require('tenon.ui.transcript')

local api = vim.api

local M = {}

local USER_EVENTS = {
  turn_started = 'TenonTurnStarted',
  turn_ended = 'TenonTurnEnded',
  approval_asked = 'TenonApprovalAsked',
  question_asked = 'TenonQuestionAsked',
  tool_finished = 'TenonToolFinished',
}
local OPENS_PANEL = { 'sent', 'turn_started', 'approval_asked', 'question_asked', 'turn_ended', 'replayed' }

---@type any What the footer was drawn for.
local footer_subject
local last_status = ''

---@return boolean changed
local function draw_footer()
  local is_empty = page.pen() == 0 and page.text(0) == ''
  local subject = task.approval or task.question or is_empty and not task.is_running()
  if subject == footer_subject then
    return false
  end
  footer_subject = subject
  page.set_footer(choices.rows(is_empty))
  return true
end

---@param name string
---@param data? table
local function announce(name, data)
  api.nvim_exec_autocmds('User', { pattern = name, data = data, modeline = false })
end

---The user may have deleted the buffer. Its text is then fetched again.
local function restore_page()
  if not page.exists() then
    footer_subject = nil
    transcript.draw({ type = 'reset' })
    if task.id then
      task.open(task.id)
    end
  end
end

---@param event tenon.Event
local function follow(event)
  status.follow(event)
  if event.past then
    return transcript.draw(event)
  elseif event.type == 'reset' and not page.exists() then
    footer_subject = nil
  else
    restore_page()
  end
  local pen = page.pen()
  local followers = (event.type == 'sent' or event.type == 'replayed') and page.windows() or panel.followers()
  transcript.draw(event)
  -- A user who is choosing in the footer keeps their place.
  if draw_footer() or not footer_subject or page.pen() ~= pen or event.type == 'replayed' then
    panel.to_end(followers)
  end
  if vim.list_contains(OPENS_PANEL, event.type) or event.type == 'notice' and not task.is_running() then
    panel.show()
  end
  panel.update_bars()
  if status.line() ~= last_status then
    last_status = status.line()
    announce('TenonStatusChanged')
    vim.cmd('redrawstatus!')
  end
end

---@return integer? win
function M.show()
  restore_page()
  draw_footer()
  return panel.show()
end

---@param selection? { uri: string, range: lsp.Range }
function M.focus_with(selection)
  local win = M.show()
  if win then
    input.focus(win, selection)
    require('tenon.server').ensure() -- It starts while the user writes.
  end
end

function M.focus()
  M.focus_with(nil)
end

function M.close()
  for _, find in ipairs({ input.window, panel.window }) do
    local win = find()
    if win and not pcall(api.nvim_win_close, win, false) then
      api.nvim_win_call(win, vim.cmd.enew) -- It is the last window.
    end
  end
end

function M.toggle()
  if panel.window() then
    M.close()
  else
    M.focus()
  end
end

local function open_or_choose()
  local action = page.action_at(vim.fn.line('.') - 1)
  if action then
    action()
  elseif vim.fn.foldlevel('.') > 0 then
    vim.cmd('normal! za')
  end
end

---@param buf integer
local function map_keys(buf)
  local keys = require('tenon.review.keys').KEYS
  local function map(key, action, about)
    vim.keymap.set('n', key, action, { buffer = buf, desc = 'Tenon: ' .. about })
  end
  map('q', M.close, 'close')
  map('<C-c>', actions.cancel, 'cancel')
  map(keys.accept_hunk, '<Cmd>Tenon approve<CR>', 'approve')
  map(keys.reject_hunk, '<Cmd>Tenon reject<CR>', 'reject')
  map(keys.reject_with_reason, actions.reject_with_reason, 'reject with a reason')
  if vim.bo[buf].filetype == 'tenon' then
    map('<CR>', open_or_choose, 'open or choose')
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
    M.close()
  end
end

require('tenon.highlights').setup()
task.watch(follow)
require('tenon.events').listen(function(event)
  if USER_EVENTS[event.type] then
    announce(USER_EVENTS[event.type], event)
  end
end)

local group = api.nvim_create_augroup('tenon.chat', {})
api.nvim_create_autocmd('QuitPre', { group = group, callback = close_if_alone })
api.nvim_create_autocmd('WinResized', {
  group = group,
  callback = function()
    if page.exists() and not footer_subject then
      panel.to_end(panel.followers())
    end
  end,
})
api.nvim_create_autocmd('FileType', {
  group = group,
  pattern = { 'tenon', 'tenon-input' },
  callback = function(event)
    map_keys(event.buf)
  end,
})

return M
