-- A window for the message of a task's commit. As with git, writing and then closing it commits.
local events = require('tenon.core.events')
local notify = require('tenon.core.notify')
local server = require('tenon.server')
local task = require('tenon.task')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

local NAME = 'tenon://commit'
local HEIGHT = 8

---@type table<string, string> By task, the messages whose commit failed, as when a hook refused it.
local unused_messages = {}

---@param buf integer
---@return string
local function message_in(buf)
  return vim.trim(table.concat(api.nvim_buf_get_lines(buf, 0, -1, true), '\n'))
end

---@param argument { taskId: string, doubtful: boolean }
---@param message string
local function commit(argument, message)
  if message == '' then
    return notify.info('nothing was committed.')
  end
  unused_messages[argument.taskId] = message
  server.execute('tenon.commit', vim.tbl_extend('error', argument, { message = message }), function(result)
    if result.committed then
      unused_messages[argument.taskId] = nil
    end
    events.notice(result.report, result.committed and result.complete)
  end)
end

---@param argument { taskId: string, doubtful: boolean }
---@return integer buf
local function open(argument)
  local buf = windows.scratch_buffer(vim.split(unused_messages[argument.taskId] or '', '\n'))
  api.nvim_buf_set_name(buf, NAME)
  local win = api.nvim_open_win(buf, true, { split = 'above', win = -1, height = HEIGHT })
  vim.bo[buf].buftype = 'acwrite'
  vim.bo[buf].filetype = 'gitcommit'
  vim.wo[win][0].statusline = 'Commit message  :wq commits  :q! cancels'
  local written = ''
  local function on_write()
    written = message_in(buf)
    vim.bo[buf].modified = false
  end
  local function on_close()
    if vim.v.exiting == vim.NIL then
      vim.schedule_wrap(commit)(argument, vim.bo[buf].modified and '' or written)
    end
  end
  api.nvim_create_autocmd('BufWriteCmd', { buffer = buf, callback = on_write })
  api.nvim_create_autocmd('BufUnload', { buffer = buf, callback = on_close })
  return buf
end

---The window opens at once, since one that came with the model's draft could take the user's typing.
---@param how ''|'doubtful'
function M.draft(how)
  if vim.fn.bufexists(NAME) == 1 then
    return notify.warn('a commit message is open already. Finish it with :wq or :q!')
  elseif not task.id then
    return notify.warn('the panel shows no task. Open one with :Tenon history.')
  end
  local argument = { taskId = task.main_id(), doubtful = how == 'doubtful' }
  local buf = open(argument)
  local placeholder = api.nvim_create_namespace('tenon.commit')
  api.nvim_buf_set_extmark(buf, placeholder, 0, 0, { virt_text = { { 'Drafting…', 'TenonDim' } } })
  ---@param message? string
  local function fill(message)
    if not api.nvim_buf_is_loaded(buf) then
      return
    end
    api.nvim_buf_clear_namespace(buf, placeholder, 0, -1)
    if message and message_in(buf) == '' then
      api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(message, '\n'))
    end
    vim.bo[buf].modified = message_in(buf) ~= '' -- Otherwise `ZZ` would not write it.
  end
  server.execute('tenon.commit', argument, function(result)
    events.notice(result.report, result.complete)
    fill(result.message)
  end, fill)
end

return M
