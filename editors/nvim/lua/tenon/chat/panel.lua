-- The panel's windows: where they open, what their bars say, and how they follow the text.
local panel_buffer = require('tenon.chat.panel_buffer')
local status = require('tenon.chat.status')

local api = vim.api

local M = {}

local WIDE = 120 -- columns

---For a status line, where `%` starts an item.
---@param text string
---@return string
function M.escape_statusline(text)
  return (vim.fn.strtrans((text:gsub('%z', '\n'))):gsub('%%', '%%%%'))
end

---@param win integer
function M.set_plain_options(win)
  local options = vim.wo[win][0]
  options.wrap, options.linebreak, options.breakindent, options.smoothscroll = true, true, true, true
  options.number, options.relativenumber, options.spell, options.list = false, false, false, false
  options.diff, options.scrollbind, options.cursorbind, options.cursorline = false, false, false, false
  options.signcolumn, options.foldcolumn, options.statuscolumn, options.colorcolumn = 'no', '0', '', ''
  options.scrolloff, options.winbar = 0, ''
  api.nvim_win_call(win, function()
    vim.opt_local.fillchars =
      vim.tbl_extend('force', vim.opt_global.fillchars:get(), { fold = ' ', eob = ' ' })
  end)
end

---The state gives way to the gauge.
---@param width integer
---@return string
local function top_bar(width)
  local state, gauge = status.own(), status.gauge()
  local room = math.max(width - api.nvim_strwidth(gauge) - 2, 9)
  local named = state == '' and 'Tenon' or 'Tenon: ' .. state
  state = (state == '' or api.nvim_strwidth(named) <= room) and named or state
  if api.nvim_strwidth(state) > room then
    state = vim.fn.strcharpart(state, 0, room - 1) .. '…'
  end
  return ('%%#TenonUser#%s%%*%%<%%=%%#TenonDim# %s '):format(state, M.escape_statusline(gauge))
end

function M.update_bars()
  local others, step = status.others(), status.step()
  local words = others ~= '' and '%#TenonWarning# ' .. others .. ' %*'
    or step ~= '' and M.escape_statusline(step)
    or 'i write  <CR> open or choose  q close'
  local bottom = words .. '%<%= %P'
  for _, win in ipairs(panel_buffer.windows()) do
    local top = top_bar(api.nvim_win_get_width(win))
    if vim.wo[win].winbar ~= top or vim.wo[win].statusline ~= bottom then
      vim.wo[win][0].winbar, vim.wo[win][0].statusline = top, bottom
    end
  end
end

---@return string[][]
function M.fold_text()
  local heading = vim.fn.getline(vim.v.foldstart)
  local highlight = vim.startswith(heading, '✗') and 'TenonWarning' or 'TenonTool'
  return { { heading, highlight }, { ' ▸', 'TenonDim' } }
end

---The user is at the end while the cursor is. Scrolling back takes the cursor along.
---@return integer[] windows
function M.following_windows()
  return vim.tbl_filter(function(win)
    local selecting = win == api.nvim_get_current_win() and vim.fn.mode():find('^[vV\22]')
    return not selecting and api.nvim_win_get_cursor(win)[1] > panel_buffer.end_row()
  end, panel_buffer.windows())
end

---Fills the window up to the last row, unless that would hide the cursor: a long footer is read from its top.
---@param win integer
local function align(win)
  api.nvim_win_call(win, function()
    local top, room = vim.fn.line('$'), vim.fn.winheight(win)
    while top > 1 do
      local folded = vim.fn.foldclosed(top - 1)
      local above = folded == -1 and top - 1 or folded
      if api.nvim_win_text_height(win, { start_row = above - 1 }).all > room then
        break
      end
      top = above
    end
    vim.fn.winrestview({ topline = math.min(top, vim.fn.line('.')), skipcol = 0 })
  end)
end

local aligning = false

---@param windows integer[]
function M.scroll_to_end(windows)
  local pen = panel_buffer.end_row()
  local has_footer = pen + 1 < api.nvim_buf_line_count(panel_buffer.buffer())
  for _, win in ipairs(windows) do
    api.nvim_win_set_cursor(win, has_footer and { pen + 2, 0 } or { pen + 1, #panel_buffer.text(pen) })
  end
  if not aligning then
    aligning = true
    vim.schedule(function()
      aligning = false
      vim.iter(M.following_windows()):each(align)
    end)
  end
end

---@param win integer
local function set_window_options(win)
  M.set_plain_options(win)
  local options = vim.wo[win][0]
  options.breakindentopt = 'list:-1'
  options.conceallevel, options.concealcursor = 2, 'nc'
  options.foldenable, options.foldlevel, options.foldminlines = true, 0, 0
  options.foldtext, options.winhighlight = "v:lua.require'tenon.chat.panel'.fold_text()", 'Folded:TenonFold'
  panel_buffer.refold(win)
  M.update_bars()
end

---@return integer? win In this tab page.
function M.window()
  local win = panel_buffer.exists() and vim.fn.bufwinid(panel_buffer.buffer()) or -1
  return win ~= -1 and win or nil
end

---@return string place, integer width Of a new window.
local function placement()
  local place = require('tenon.core.options').get().panel or 'auto'
  if place == 'auto' then
    place = vim.o.columns >= WIDE and 'right' or 'below'
  end
  return place, place == 'below' and vim.o.columns or math.min(math.floor(vim.o.columns * 0.42), 90)
end

---@return integer
function M.width()
  local win = M.window() or panel_buffer.windows()[1]
  return win and api.nvim_win_get_width(win) or select(2, placement())
end

---Never takes the focus.
---@return integer? win
function M.show()
  if vim.fn.getcmdwintype() ~= '' then -- No window can open now.
    api.nvim_create_autocmd('CmdwinLeave', { once = true, callback = vim.schedule_wrap(M.show) })
    return nil
  elseif M.window() then
    return M.window()
  end
  local place, width = placement()
  local config = { split = place, win = -1 }
  if place == 'below' then
    config.height = math.max(math.floor(vim.o.lines * 0.45), 3)
  else
    config.width = width
  end
  local opened, win = pcall(api.nvim_open_win, panel_buffer.buffer(), false, config)
  if not opened then
    vim.notify('Tenon: no room for a window. Close one, then use :Tenon.', vim.log.levels.WARN)
    return nil
  end
  vim.wo[win][0][place == 'below' and 'winfixheight' or 'winfixwidth'] = true
  set_window_options(win)
  M.scroll_to_end({ win })
  return win
end

return M
