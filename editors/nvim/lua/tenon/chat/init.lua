-- Joins the current task to the panel and the input area.
local actions = require('tenon.commands.actions')
local footer = require('tenon.chat.footer')
local input = require('tenon.chat.input')
local markdown = require('tenon.chat.markdown')
local panel_buffer = require('tenon.chat.panel_buffer')
local panel = require('tenon.chat.panel')
local layout = require('tenon.chat.layout')
local server = require('tenon.server')
local status = require('tenon.chat.status')
local task = require('tenon.task')
local transcript = require('tenon.chat.transcript')

local api = vim.api

local M = {}

local USER_EVENTS = {
  turn_started = 'TenonTurnStarted',
  turn_ended = 'TenonTurnEnded',
  approval_asked = 'TenonApprovalAsked',
  question_asked = 'TenonQuestionAsked',
  tool_finished = 'TenonToolFinished',
}
local OPENS_PANEL =
  { 'sent', 'turn_started', 'approval_asked', 'question_asked', 'turn_ended', 'replayed', 'called' }

---@type string? What the footer was drawn for. Nil if it is empty.
local footer_subject
---@type { following_windows: integer[], restore: fun() }? Where the user was before a redraw.
local before_redraw
local last_status = ''

---@return boolean changed
local function draw_footer()
  local is_empty = panel_buffer.end_row() == 0 and panel_buffer.text(0) == ''
  local subject = footer.subject(is_empty)
  if subject == (footer_subject or '') then
    return false
  end
  footer_subject = subject ~= '' and subject or nil
  panel_buffer.set_footer(footer.rows(is_empty))
  return true
end

---@param name string
---@param data? table
local function announce(name, data)
  api.nvim_exec_autocmds('User', { pattern = name, data = data, modeline = false })
end

---The user may have deleted the buffer. Its text is then fetched again.
local function restore_page()
  if not panel_buffer.exists() then
    footer_subject = nil
    transcript.draw({ type = 'reset' })
    if task.id then
      task.open(task.id)
    end
  end
end

local function save_views()
  local following_windows = panel.following_windows()
  local readers = vim.tbl_filter(function(win)
    return not vim.list_contains(following_windows, win)
  end, panel_buffer.windows())
  before_redraw = { following_windows = following_windows, restore = panel_buffer.save_views(readers) }
end

---@param event tenon.Event
local function follow(event)
  local kind = event.type
  status.follow(event)
  if event.past then
    return transcript.draw(event)
  elseif kind == 'draft' then
    return input.put(M.show(), event.text)
  elseif kind == 'reset' and not panel_buffer.exists() then
    footer_subject = nil
  else
    restore_page()
  end
  if kind == 'reset' and event.again then
    save_views()
    return transcript.draw(event)
  end
  local pen = panel_buffer.end_row()
  local following_windows = (kind == 'sent' or kind == 'replayed') and panel_buffer.windows()
    or panel.following_windows()
  transcript.draw(event)
  local is_new_footer = draw_footer()
  if event.again and before_redraw then
    following_windows = before_redraw.following_windows
    before_redraw.restore()
  end
  -- A user who is choosing in the footer keeps their place.
  if is_new_footer or not footer_subject or panel_buffer.end_row() ~= pen or kind == 'replayed' then
    panel.scroll_to_end(following_windows)
  end
  if
    vim.list_contains(OPENS_PANEL, kind) and not event.again or kind == 'notice' and not task.is_running()
  then
    panel.show()
  end
  layout.update()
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

---@param name string
function M.set_model_name(name)
  status.model = name
  panel.update_bars()
end

---@param selection? { uri: string, range: lsp.Range }
function M.focus_with(selection)
  local win = M.show()
  if win then
    input.focus(win, selection)
    server.request(
      'tenon/status',
      server.folder_params(),
      function(result) -- It starts while the user writes.
        M.set_model_name(result.model)
      end
    )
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
  local action = panel_buffer.action_at(vim.fn.line('.') - 1)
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
  map(keys.edit, actions.edit, 'change the proposal')
  map(keys.reject_with_reason, actions.reject_with_reason, 'reject with a reason')
  if vim.bo[buf].filetype == 'tenon' then
    map('<CR>', open_or_choose, 'open or choose')
    map('<BS>', actions.back, 'leave the subagent')
    for _, key in ipairs({ 'gf', 'gF' }) do
      map(key, require('tenon.ui.windows').enter_file_at_cursor, 'open the file')
    end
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

require('tenon.ui.highlights').setup()
task.watch(follow)
require('tenon.core.events').listen(function(event)
  if USER_EVENTS[event.type] and not task.parent(event.taskId) then
    announce(USER_EVENTS[event.type], event)
  end
end)

local group = api.nvim_create_augroup('tenon.chat', {})
api.nvim_create_autocmd('QuitPre', { group = group, callback = close_if_alone })
api.nvim_create_autocmd('WinResized', {
  group = group,
  callback = function()
    if panel_buffer.exists() and not footer_subject then
      panel.scroll_to_end(panel.following_windows())
    end
    panel.update_bars()
    if
      panel.window()
      and markdown.table_width
      and markdown.table_width ~= panel.width()
      and server.client()
    then
      markdown.table_width = nil
      task.redraw()
    end
  end,
})
api.nvim_create_autocmd('WinEnter', { group = group, callback = vim.schedule_wrap(layout.update) })
api.nvim_create_autocmd('FileType', {
  group = group,
  pattern = { 'tenon', 'tenon-input' },
  callback = function(event)
    map_keys(event.buf)
  end,
})

return M
