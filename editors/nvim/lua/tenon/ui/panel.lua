-- A window of text that never takes the focus.
local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.panel')
local buf, status = -1, ''

---@param change fun()
local function edit(change)
  if not api.nvim_buf_is_loaded(buf) then
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
    buf = api.nvim_create_buf(false, true)
    api.nvim_buf_set_name(buf, 'tenon://task')
    vim.bo[buf].undolevels = -1
    vim.bo[buf].filetype = 'tenon'
  end
  vim.bo[buf].modifiable = true
  change()
  vim.bo[buf].modifiable = false
end

---@return integer[]
local function windows()
  return vim.fn.win_findbuf(buf)
end

---@param win integer
---@param more? boolean Whether the text goes on below the window.
local function set_title(win, more)
  vim.wo[win][0].winbar = (status == '' and 'Tenon' or 'Tenon: ' .. status) .. (more and '%=more below' or '')
end

---@param text string Trusted: it becomes part of 'winbar'.
function M.set_status(text)
  status = text
  for _, win in ipairs(windows()) do
    set_title(win)
  end
end

---@return integer row The last one, from 0. Appended text goes there.
function M.last_row()
  return api.nvim_buf_is_loaded(buf) and api.nvim_buf_line_count(buf) - 1 or 0
end

---Shows the end, but no later than from `top`. A window that the user is in stays put.
---@param top? integer
function M.scroll(top)
  for _, win in ipairs(windows()) do
    if win ~= api.nvim_get_current_win() then
      api.nvim_win_call(win, function()
        local first, room = M.last_row(), vim.fn.winheight(win)
        -- The last row is empty after a whole line, and then needs no room.
        room = room + (vim.fn.getline('$') == '' and 1 or 0)
        while first > 0 and api.nvim_win_text_height(win, { start_row = first - 1 }).all <= room do
          first = first - 1
        end
        set_title(win, top ~= nil and top < first)
        first = math.min(first, top or first)
        vim.fn.winrestview({ topline = first + 1, lnum = first + 1, col = 0, skipcol = 0 })
      end)
    end
  end
end

function M.show()
  if vim.fn.getcmdwintype() ~= '' then -- No window can open now.
    api.nvim_create_autocmd('CmdwinLeave', { once = true, callback = vim.schedule_wrap(M.show) })
    return
  end
  edit(function() end)
  if vim.fn.bufwinid(buf) == -1 then
    local height = math.max(math.floor(vim.o.lines * 0.4), 3)
    local opened, win = pcall(api.nvim_open_win, buf, false, { split = 'below', win = -1, height = height })
    if not opened then
      return vim.notify('Tenon: no room for a window. Close one, then use :Tenon.', vim.log.levels.WARN)
    end
    local options = vim.wo[win][0]
    options.wrap, options.linebreak, options.winfixheight = true, true, true
    options.number, options.relativenumber, options.spell, options.list = false, false, false, false
    options.diff, options.scrollbind, options.cursorbind, options.foldenable = false, false, false, false
    options.signcolumn, options.scrolloff = 'no', 0
    M.set_status(status)
    M.scroll()
  end
end

---@param text string
---@param highlight? string
function M.append(text, highlight)
  edit(function()
    local row = M.last_row()
    local column = #api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
    local lines = vim.split(text, '\r?\n')
    api.nvim_buf_set_text(buf, row, column, row, column, lines)
    if highlight and #lines > 1 then
      local span = { end_row = row + #lines - 1, end_col = 0, hl_group = highlight }
      api.nvim_buf_set_extmark(buf, namespace, row, column, span)
    end
  end)
end

---Appends whole lines.
---@param text string
---@param highlight? string
function M.line(text, highlight)
  if api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_lines(buf, -2, -1, true)[1] ~= '' then
    M.append('\n')
  end
  M.append(text .. '\n', highlight)
end

---@param from? integer The first row to go.
function M.clear(from)
  edit(function()
    api.nvim_buf_clear_namespace(buf, namespace, from or 0, -1)
    api.nvim_buf_set_lines(buf, from or 0, -1, false, { '' })
  end)
end

return M
