-- The area below the panel in which the user writes.
local attachments = require('tenon.task.attachments')
local input_completion = require('tenon.chat.input_completion')
local input_history = require('tenon.chat.input_history')
local notify = require('tenon.core.notify')
local panel = require('tenon.chat.panel')
local panel_buffer = require('tenon.chat.panel_buffer')
local task = require('tenon.task')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

local MIN_HEIGHT = 2
local MAX_HEIGHT = 10
local DROP_KEY = '<LocalLeader>d'

local buf = -1
---@type tenon.Selection? It goes with the next message.
local selection
---@type tenon.Attachments? They came back with a message, and go with the next.
local returned
local NEW_TASK = ''
local owner = NEW_TASK -- The id of the task whose draft is in the buffer.
---@type table<string, { text: string, selection?: tenon.Selection, returned?: tenon.Attachments }> The other tasks' drafts.
local drafts = {}
local is_written_since_message = false

---@return integer? win In this tab page.
function M.window()
  return windows.showing(buf)
end

---@return boolean
function M.is_empty()
  return not api.nvim_buf_is_loaded(buf) or table.concat(api.nvim_buf_get_lines(buf, 0, -1, true)) == ''
end

---@return string
local function written_text()
  return table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), '\n')
end

---@return string
local function label()
  local names = attachments.names(returned)
  if selection then
    local name = vim.fs.basename(vim.uri_to_fname(selection.uri))
    table.insert(
      names,
      ('%s:%d-%d'):format(name, selection.range.start.line + 1, selection.range['end'].line)
    )
  end
  if #names == 0 then
    return '<CR> send  <C-j> new line  @ file  / command  <Up> earlier'
  end
  local key = vim.fn.keytrans(vim.keycode(DROP_KEY))
  return ('<CR> send, with %s  %s detach'):format(table.concat(names, ', '), key)
end

local function update_window()
  local win = M.window()
  if not win then
    return
  end
  vim.wo[win][0].statusline = windows.escape_statusline(label()) .. '%<'
  local wanted = math.min(api.nvim_win_text_height(win, {}).all, MAX_HEIGHT, math.floor(vim.o.lines / 4))
  local height = math.max(wanted, MIN_HEIGHT)
  if panel.window() and height ~= api.nvim_win_get_height(win) then
    api.nvim_win_set_height(win, height)
  end
end

local function drop_attachments()
  selection = nil
  returned = nil
  update_window()
end

---Put a message back, ahead of whatever was typed since.
---@param text string
---@param attached? tenon.Attachments
local function prepend(text, attached)
  returned = attachments.join(attached, returned)
  if text == '' then
    return update_window()
  end
  local was_empty = M.is_empty()
  local lines = vim.split(text, '\n')
  local win = M.window()
  api.nvim_buf_set_lines(buf, 0, was_empty and -1 or 0, true, lines)
  if was_empty and win then
    api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
  end
  update_window()
end

local function send()
  local text = vim.trim(written_text())
  if text == '' then
    return
  end
  local sent_selection = selection
  local sent_attachments = returned
  drop_attachments()
  input_history.add(text)
  vim.bo[buf].undolevels = vim.bo[buf].undolevels -- This closes the undo step, so `u` brings the message back.
  api.nvim_buf_set_lines(buf, 0, -1, true, {})
  update_window()
  task.send(text, sent_selection, function()
    if api.nvim_buf_is_loaded(buf) then
      selection = selection or sent_selection
      prepend(text, sent_attachments)
    end
  end, sent_attachments)
end

---@param direction 1|-1
local function show_earlier(direction)
  input_history.add_older(task.prompts)
  local text = input_history.step(direction, written_text())
  if text then
    local lines = vim.split(text, '\n')
    local row = direction == 1 and #lines or 1 -- From there, the same key goes on.
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    api.nvim_win_set_cursor(0, { row, #lines[row] })
    input_completion.skip()
    update_window()
  end
end

---@param name 'Up'|'Down'
---@param direction 1|-1
local function map_history_key(name, direction)
  local key = ('<%s>'):format(name)
  local plug = ('<Plug>(tenon-%s)'):format(name:lower())
  vim.keymap.set({ 'n', 'i' }, plug, function()
    show_earlier(direction)
  end, { buffer = buf })
  vim.keymap.set({ 'n', 'i' }, key, function()
    local edge = direction == 1 and vim.fn.line('$') or 1
    return (vim.fn.line('.') == edge and vim.fn.pumvisible() == 0) and plug or key
  end, { buffer = buf, expr = true, desc = 'Tenon: earlier messages' })
end

local function create_buffer()
  buf = panel_buffer.create_named('tenon://input')
  vim.bo[buf].completeopt = 'menuone,noselect'
  vim.bo[buf].textwidth = 0
  vim.b[buf].completion = false -- This asks completion plugins to keep out.
  vim.keymap.set('n', '<CR>', send, { buffer = buf, desc = 'Tenon: send' })
  vim.keymap.set('n', DROP_KEY, drop_attachments, { buffer = buf, desc = 'Tenon: drop the attachments' })
  vim.keymap.set('i', '<Plug>(tenon-send)', send, { buffer = buf })
  vim.keymap.set('i', '<CR>', function()
    if vim.fn.pumvisible() == 0 then
      return '<Plug>(tenon-send)'
    end
    return input_completion.is_choosing() and '<C-y>' or '<C-e><Plug>(tenon-send)'
  end, { buffer = buf, expr = true, desc = 'Tenon: send' })
  for key, in_menu in pairs({ ['<Tab>'] = '<C-n>', ['<S-Tab>'] = '<C-p>' }) do
    vim.keymap.set('i', key, function()
      return vim.fn.pumvisible() == 1 and in_menu or key
    end, { buffer = buf, expr = true, desc = 'Tenon: choose a completion' })
  end
  map_history_key('Up', -1)
  map_history_key('Down', 1)
  vim.keymap.set('i', '<C-j>', '<CR>', { buffer = buf, desc = 'Tenon: new line' })
  api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, { buffer = buf, callback = update_window })
  api.nvim_create_autocmd(
    { 'TextChangedI', 'TextChangedP' },
    { buffer = buf, callback = input_completion.update }
  )
  vim.bo[buf].filetype = 'tenon-input'
end

---@param panel_win? integer
---@return integer? win
local function open(panel_win)
  if not api.nvim_buf_is_loaded(buf) then
    create_buffer()
  end
  if M.window() or not panel_win then
    return M.window()
  end
  local opened, win =
    pcall(api.nvim_open_win, buf, false, { split = 'below', win = panel_win, height = MIN_HEIGHT })
  if not opened then
    return notify.warn('no room for the input area. Use :Tenon TEXT.')
  end
  api.nvim_win_call(win, panel.set_plain_options)
  vim.wo[win][0].winfixheight = true
  vim.wo[win][0].statuscolumn = "%#TenonUser#%{v:lnum == 1 && !v:virtnum ? '>' : ''}%= "
  return win
end

---Put a message back, and leave the focus where it is.
---@param panel_win? integer
---@param text string
---@param attached? tenon.Attachments
function M.put(panel_win, text, attached)
  open(panel_win)
  prepend(text, attached)
end

---Put a message ahead of the draft of a task that is not shown.
---@param id string
---@param text string
---@param attached? tenon.Attachments
function M.keep_for(id, text, attached)
  local draft = drafts[id]
  if draft then
    draft.text = text .. '\n' .. draft.text
    draft.returned = attachments.join(attached, draft.returned)
  else
    drafts[id] = { text = text, returned = attached }
  end
end

function M.note_message_sent()
  is_written_since_message = M.is_empty()
end

---Put the draft away with its task, and bring out that of the task now shown.
---@param by_message? boolean A message led to this task, so what was typed after it is meant for it too.
function M.follow_task(by_message)
  local previous = owner
  owner = task.main_id() or NEW_TASK
  if owner == previous then
    return
  end
  local stays = by_message and (previous == NEW_TASK or is_written_since_message)
  if not stays and api.nvim_buf_is_loaded(buf) and (returned or not M.is_empty()) then
    drafts[previous] = { text = written_text(), selection = selection, returned = returned }
    api.nvim_buf_set_lines(buf, 0, -1, true, {})
    drop_attachments()
  end
  local draft = drafts[owner]
  drafts[owner] = nil
  if draft then
    selection = draft.selection
    M.put(panel.show(), draft.text, draft.returned)
  end
end

---Open the input area if need be, and start Insert mode there.
---@param panel_win integer
---@param attached? tenon.Selection
function M.focus(panel_win, attached)
  local win = open(panel_win)
  if win then
    selection = attached
    update_window()
    api.nvim_set_current_win(win)
    vim.cmd('startinsert!')
  end
end

return M
