-- Opens files in windows that are meant for them, and so never in the panel's.
local api = vim.api

local M = {}

---@param win integer
---@return boolean
local function takes_files(win)
  return win ~= 0
    and vim.bo[api.nvim_win_get_buf(win)].buftype == ''
    and api.nvim_win_get_config(win).relative == ''
    and not vim.wo[win].winfixbuf
end

---@param buf integer
function M.enter(buf)
  local win = api.nvim_get_current_buf() == buf and api.nvim_get_current_win() or vim.fn.bufwinid(buf)
  if win == -1 then
    local previous = vim.fn.win_getid(vim.fn.winnr('#'))
    win = vim
      .iter({ api.nvim_get_current_win(), previous, unpack(api.nvim_tabpage_list_wins(0)) })
      :find(takes_files)
  end
  if win then
    api.nvim_set_current_win(win)
  else
    vim.cmd('topleft new')
  end
  vim.cmd("normal! m'")
  if api.nvim_get_current_buf() ~= buf then
    vim.bo[buf].buflisted = true
    vim.cmd('silent hide buffer ' .. buf)
  end
end

---As `gF` does.
function M.enter_file_at_cursor()
  local name = vim.fn.expand('<cfile>')
  local path = vim.fn.findfile(name, ',,') --[[@as string]]
  if path == '' then
    return vim.notify('Tenon: there is no such file.', vim.log.levels.WARN)
  end
  local text = api.nvim_get_current_line()
  local from = math.max(vim.fn.col('.') - #name, 1)
  local line = tonumber(text:match(vim.pesc(name) .. '[`"]?[:(, ]+l?i?n?e? ?(%d+)', from))
  M.enter(vim.fn.bufadd(path))
  if line then
    vim.fn.cursor(math.min(line, vim.fn.line('$')), 1)
    vim.cmd('normal! zv')
  end
end

return M
