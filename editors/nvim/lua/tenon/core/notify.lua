-- Shows the user a short message, outside the panel.
local M = {}

---@param message string
function M.info(message)
  vim.notify('Tenon: ' .. message)
end

---@param message string
function M.warn(message)
  vim.notify('Tenon: ' .. message, vim.log.levels.WARN)
end

---@alias tenon.News { message: string, is_warning: boolean, is_current?: fun(): boolean }

---@type tenon.News[]
local held = {}

---A message that is too long, or that follows another, would bring a prompt that takes the user's next key.
---@param news tenon.News
local function show_in_one_line(news)
  local line = 'Tenon: ' .. vim.fn.strtrans((news.message:gsub('[%s%z]+', ' ')))
  if vim.fn.strdisplaywidth(line) > vim.v.echospace then
    line = vim.fn.matchstr(line, ('^.*\\%%<%dv'):format(math.max(vim.v.echospace, 20))) .. '…'
  end
  vim.cmd.redraw()
  vim.notify(line, news.is_warning and vim.log.levels.WARN or vim.log.levels.INFO)
end

local function show_held()
  if not vim.list_contains({ 'n', 'nt' }, vim.api.nvim_get_mode().mode) then
    vim.api.nvim_create_autocmd(
      'ModeChanged',
      { pattern = '*:n*', once = true, callback = vim.schedule_wrap(show_held) }
    )
    return
  end
  while #held > 0 do
    local news = table.remove(held, 1)
    if not news.is_current or news.is_current() then
      show_in_one_line(news)
    end
  end
end

---Show news in one line. It waits for Normal mode, since other modes write over the message area.
---@param message string
---@param is_warning boolean
---@param is_current? fun(): boolean Tells whether the news is still true after the wait.
function M.unasked(message, is_warning, is_current)
  table.insert(held, { message = message, is_warning = is_warning, is_current = is_current })
  if #held == 1 then
    vim.schedule(show_held)
  end
end

return M
