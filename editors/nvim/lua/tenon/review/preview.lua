-- Shows a hunk's added lines in a window of their own, where any number can be read.
local api = vim.api

local M = {}

---@param hunk tenon.Hunk
function M.open(hunk)
  local buf, source = api.nvim_create_buf(false, true), vim.bo[api.nvim_get_current_buf()]
  api.nvim_buf_set_lines(buf, 0, -1, true, hunk.added)
  local options = vim.bo[buf]
  options.modifiable, options.bufhidden = false, 'wipe'
  options.syntax, options.tabstop = source.filetype, source.tabstop
  local height = math.max(vim.o.lines - 6, 1)
  local win = api.nvim_open_win(buf, true, {
    relative = 'editor',
    row = 1,
    col = 1,
    width = math.max(vim.o.columns - 4, 1),
    height = height,
    style = 'minimal',
    border = 'rounded',
    title = (' Lines to add to %s '):format(vim.fn.strtrans(hunk.file.label)),
    footer = ' q closes ',
  })
  vim.wo[win][0].wrap, vim.wo[win][0].number, vim.wo[win][0].foldenable = true, true, false
  local function close()
    if api.nvim_win_is_valid(win) then
      api.nvim_win_close(win, true)
    end
  end
  vim.keymap.set('n', 'q', close, { buffer = buf, nowait = true })
  api.nvim_create_autocmd('BufLeave', { buffer = buf, callback = vim.schedule_wrap(close) })
end

return M
