-- The area below the panel in which the user writes.
local completion = require('tenon.chat.input_completion')
local panel_buffer = require('tenon.chat.panel_buffer')
local panel = require('tenon.chat.panel')
local input_history = require('tenon.chat.input_history')

local api = vim.api

local M = {}

local LEAST_HEIGHT, GREATEST_HEIGHT = 2, 10

local buf = -1
---@type { uri: string, range: lsp.Range }? Goes with the next message.
local selection

---@return integer? win In this tab page.
function M.window()
  local win = api.nvim_buf_is_loaded(buf) and vim.fn.bufwinid(buf) or -1
  return win ~= -1 and win or nil
end

---@return boolean
function M.is_empty()
  return not api.nvim_buf_is_loaded(buf) or table.concat(api.nvim_buf_get_lines(buf, 0, -1, true)) == ''
end

local function fit()
  local win = M.window()
  if not win then
    return
  end
  local label = '<CR> send  <C-j> new line  @ file  / command  <Up> earlier'
  if selection then
    local name = panel.escape_statusline(vim.fs.basename(vim.uri_to_fname(selection.uri)))
    label = ('<CR> send, with %s:%d-%d'):format(
      name,
      selection.range.start.line + 1,
      selection.range['end'].line
    )
  end
  vim.wo[win][0].statusline = label .. '%<'
  local most = math.min(GREATEST_HEIGHT, math.floor(vim.o.lines / 4))
  local height = math.max(math.min(api.nvim_win_text_height(win, {}).all, most), LEAST_HEIGHT)
  if panel.window() and height ~= api.nvim_win_get_height(win) then
    api.nvim_win_set_height(win, height)
  end
end

---A message that the server did not take comes back, before whatever was typed since.
---@param text string
---@param attached? tenon.Selection
local function give_back(text, attached)
  if api.nvim_buf_is_loaded(buf) then
    local is_empty = M.is_empty()
    local lines, win = vim.split(text, '\n'), M.window()
    api.nvim_buf_set_lines(buf, 0, is_empty and -1 or 0, true, lines)
    if is_empty and win then
      api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
    end
    selection = selection or attached
    fit()
  end
end

local function send()
  local text, attached = vim.trim(table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), '\n')), selection
  if text ~= '' then
    selection = nil
    input_history.add(text)
    vim.bo[buf].undolevels = vim.bo[buf].undolevels -- So that `u` brings the message back.
    api.nvim_buf_set_lines(buf, 0, -1, true, {})
    fit()
    require('tenon.task').send(text, attached, function()
      give_back(text, attached)
    end)
  end
end

---@param direction 1|-1
local function show_earlier(direction)
  input_history.learn(require('tenon.task').prompts)
  local text = input_history.step(direction, table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), '\n'))
  if text then
    local lines = vim.split(text, '\n')
    local row = direction == 1 and #lines or 1 -- So that the same key goes on.
    api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    api.nvim_win_set_cursor(0, { row, #lines[row] })
    completion.skip()
    fit()
  end
end

local function map_recall()
  for key, direction in pairs({ Up = -1, Down = 1 }) do
    local plug = ('<Plug>(tenon-%s)'):format(key:lower())
    vim.keymap.set({ 'n', 'i' }, plug, function()
      show_earlier(direction)
    end, { buffer = buf })
    vim.keymap.set({ 'n', 'i' }, ('<%s>'):format(key), function()
      local at_edge = vim.fn.line('.') == (direction == 1 and vim.fn.line('$') or 1)
      return at_edge and vim.fn.pumvisible() == 0 and plug or ('<%s>'):format(key)
    end, { buffer = buf, expr = true, desc = 'Tenon: earlier messages' })
  end
end

local function create()
  buf = panel_buffer.scratch('tenon://input')
  vim.bo[buf].completeopt, vim.bo[buf].textwidth = 'menuone,noselect', 0
  vim.b[buf].completion = false -- Asks completion plugins to keep out.
  vim.keymap.set('n', '<CR>', send, { buffer = buf, desc = 'Tenon: send' })
  vim.keymap.set('i', '<Plug>(tenon-send)', send, { buffer = buf })
  vim.keymap.set('i', '<CR>', function()
    if vim.fn.pumvisible() == 0 then
      return '<Plug>(tenon-send)'
    end
    return vim.fn.complete_info({ 'selected' }).selected ~= -1 and '<C-y>' or '<C-e><Plug>(tenon-send)'
  end, { buffer = buf, expr = true, desc = 'Tenon: send' })
  for key, in_menu in pairs({ ['<Tab>'] = '<C-n>', ['<S-Tab>'] = '<C-p>' }) do
    vim.keymap.set('i', key, function()
      return vim.fn.pumvisible() == 1 and in_menu or key
    end, { buffer = buf, expr = true, desc = 'Tenon: choose a completion' })
  end
  map_recall()
  vim.keymap.set('i', '<C-j>', '<CR>', { buffer = buf, desc = 'Tenon: new line' })
  api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, { buffer = buf, callback = fit })
  api.nvim_create_autocmd({ 'TextChangedI', 'TextChangedP' }, {
    buffer = buf,
    callback = completion.update,
  })
  vim.bo[buf].filetype = 'tenon-input'
end

---@param above? integer The panel's window.
---@return integer? win
local function open(above)
  if not api.nvim_buf_is_loaded(buf) then
    create()
  end
  local win = M.window()
  if above and not win then
    local config = { split = 'below', win = above, height = LEAST_HEIGHT }
    local opened, new = pcall(api.nvim_open_win, buf, false, config)
    if not opened then
      vim.notify('Tenon: no room for the input area. Use :Tenon TEXT.', vim.log.levels.WARN)
      return nil
    end
    win = new
    panel.set_plain_options(win)
    vim.wo[win][0].winfixheight = true
    vim.wo[win][0].statuscolumn = "%#TenonUser#%{v:lnum == 1 && !v:virtnum ? '>' : ''}%= "
  end
  return win
end

---Puts a message back, and leaves the focus where it is.
---@param above? integer The panel's window.
---@param text string
function M.put(above, text)
  open(above)
  give_back(text)
end

---Opens it if need be, and starts Insert mode there.
---@param above integer The panel's window.
---@param attached? { uri: string, range: lsp.Range }
function M.focus(above, attached)
  local win = open(above)
  if win then
    selection = attached
    fit()
    api.nvim_set_current_win(win)
    vim.cmd('startinsert!')
  end
end

return M
