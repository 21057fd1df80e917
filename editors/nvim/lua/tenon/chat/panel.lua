-- The panel's windows: where they open, what their bars say, and how they follow the text.
local notify = require('tenon.core.notify')
local options = require('tenon.core.options')
local panel_buffer = require('tenon.chat.panel_buffer')
local picker = require('tenon.ui.picker')
local status = require('tenon.chat.status')
local task = require('tenon.task')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

local WIDE_COLUMNS = 120

local is_align_due = false

---Set the current window up for prose, whatever the user's options for code are.
function M.set_plain_options()
  vim.cmd([[
    setlocal wrap linebreak breakindent smoothscroll scrolloff=0
    setlocal nonumber norelativenumber nospell nolist nocursorline colorcolumn=
    setlocal nodiff noscrollbind nocursorbind
    setlocal signcolumn=no foldcolumn=0 statuscolumn= winbar=
  ]])
  vim.opt_local.fillchars = vim.tbl_extend('force', vim.opt_global.fillchars:get(), { fold = ' ', eob = ' ' })
end

---In a narrow window, the state gives way to the gauge.
---@param width integer
---@return string
local function top_bar(width)
  local gauge = status.gauge()
  local room = math.max(width - api.nvim_strwidth(gauge) - 2, 9)
  local state = status.own()
  if state == '' then
    state = 'Tenon'
  elseif api.nvim_strwidth('Tenon: ' .. state) <= room then
    state = 'Tenon: ' .. state
  elseif api.nvim_strwidth(state) > room then
    state = vim.fn.strcharpart(state, 0, room - 1) .. '…'
  end
  return ('%%#TenonUser#%s%%*%%<%%=%%#TenonDim# %s '):format(state, windows.escape_statusline(gauge))
end

---The open step of the todo list, or else the task's title, comes before the keys.
---@param width integer
---@return string
local function bottom_bar(width)
  local step = status.open_step()
  if status.others() ~= '' and (status.is_other_urgent() or not step) then
    return '%#TenonWarning# ' .. status.others() .. ' %*%='
  end
  local state = task.state()
  local subject = step or (state and state.title or '')
  if subject == '' then
    return 'i write  <CR> open or choose  q close%='
  end
  local keys = task.is_running() and 'CTRL-C stop' or 'i write  gy copy'
  local room = width - #keys - #'  100%'
  return windows.escape_statusline(picker.one_line(subject, room - 1)) .. '%=' .. keys
end

function M.update_bars()
  for _, win in ipairs(panel_buffer.windows()) do
    local top = top_bar(api.nvim_win_get_width(win))
    local bottom = bottom_bar(api.nvim_win_get_width(win)) .. ' %P%<'
    if vim.wo[win].winbar ~= top or vim.wo[win].statusline ~= bottom then
      vim.wo[win][0].winbar = top
      vim.wo[win][0].statusline = bottom
    end
  end
end

---@return string[][]
function M.fold_text()
  local heading = vim.fn.getline(vim.v.foldstart)
  local highlight = vim.startswith(heading, '✗') and 'TenonWarning' or 'TenonTool'
  return { { heading, highlight }, { ' ▸', 'TenonDim' } }
end

---A window follows the text while its cursor is at the end. Scrolling back takes the cursor along.
---@return integer[] windows
function M.following_windows()
  return vim.tbl_filter(function(win)
    local is_selecting = win == api.nvim_get_current_win() and vim.fn.mode():find('^[vV\22]')
    return not is_selecting and api.nvim_win_get_cursor(win)[1] > panel_buffer.end_row()
  end, panel_buffer.windows())
end

---Fill the current window up to the last row, unless that hides the cursor: a long footer is read from its top.
local function align()
  local top = vim.fn.line('$')
  while top > 1 do
    local fold_start = vim.fn.foldclosed(top - 1)
    local above = fold_start == -1 and top - 1 or fold_start
    if api.nvim_win_text_height(0, { start_row = above - 1 }).all > vim.fn.winheight(0) then
      break
    end
    top = above
  end
  vim.fn.winrestview({ topline = math.min(top, vim.fn.line('.')), skipcol = 0 })
end

---@param following integer[] Windows.
function M.scroll_to_end(following)
  local row = panel_buffer.end_row()
  local cursor = panel_buffer.has_footer() and { row + 2, 0 } or { row + 1, #panel_buffer.text(row) }
  for _, win in ipairs(following) do
    api.nvim_win_set_cursor(win, cursor)
  end
  if not is_align_due then
    is_align_due = true
    vim.schedule(function()
      is_align_due = false
      for _, win in ipairs(M.following_windows()) do
        api.nvim_win_call(win, align)
      end
    end)
  end
end

local function set_up_window()
  M.set_plain_options()
  vim.cmd([[
    setlocal breakindentopt=list:-1 conceallevel=2 concealcursor=nc winhighlight=Folded:TenonFold
    setlocal foldmethod=manual foldenable foldlevel=0 foldminlines=0
    setlocal foldtext=v:lua.require'tenon.chat.panel'.fold_text()
  ]])
  panel_buffer.refold()
end

---@return integer? win In this tab page.
function M.window()
  if panel_buffer.exists() then
    return windows.showing(panel_buffer.buffer())
  end
end

---@return vim.api.keyset.win_config
local function new_window_config()
  local place = options.get().panel or 'auto'
  if place == 'auto' then
    place = vim.o.columns >= WIDE_COLUMNS and 'right' or 'below'
  end
  if place == 'below' then
    return { split = place, win = -1, height = math.max(math.floor(vim.o.lines * 0.45), 3) }
  end
  return { split = place, win = -1, width = math.min(math.floor(vim.o.columns * 0.42), 90) }
end

---@return integer
function M.width()
  local win = M.window() or panel_buffer.windows()[1]
  if win then
    return api.nvim_win_get_width(win)
  end
  return new_window_config().width or vim.o.columns
end

---Open the panel if need be. It never takes the focus.
---@return integer? win
function M.show()
  if vim.fn.getcmdwintype() ~= '' then -- No window can open now.
    api.nvim_create_autocmd('CmdwinLeave', { once = true, callback = vim.schedule_wrap(M.show) })
    return nil
  elseif M.window() then
    return M.window()
  end
  local config = new_window_config()
  local opened, win = pcall(api.nvim_open_win, panel_buffer.buffer(), false, config)
  if not opened then
    return notify.warn('no room for a window. Close one, then use :Tenon.')
  end
  vim.wo[win][0][config.height and 'winfixheight' or 'winfixwidth'] = true
  api.nvim_win_call(win, set_up_window)
  M.update_bars()
  M.scroll_to_end({ win })
  return win
end

return M
