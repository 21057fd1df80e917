-- The buffers of tasks' worktrees. They carry a label, and give way to the project's files once it is removed.
local autocmds = require('tenon.core.autocmds')
local events = require('tenon.core.events')
local files = require('tenon.buffer.files')
local notify = require('tenon.core.notify')
local windows = require('tenon.ui.windows')

local api = vim.api

local M = {}

local REPORT_MS = 1000 -- By then, the report of this window's own merge has come.

---@type table<string, string> The title of each worktree's task, by folder.
local titles = {}

---@param folder string
---@param buf integer
---@return string? path The buffer's path within the folder, if it lies there.
local function path_in(folder, buf)
  local name = api.nvim_buf_get_name(buf)
  return name ~= '' and folder ~= '' and vim.fs.relpath(folder, name) or nil
end

---A worktree's file looks like the project's own, and its long name is cut short in the status line.
local function label_windows()
  for folder, title in pairs(titles) do
    for _, win in ipairs(api.nvim_list_wins()) do
      local path = path_in(folder, api.nvim_win_get_buf(win))
      if path then
        local bar = '%%#TenonWarning#Worktree%%* %s%%<%%#TenonDim# · %s'
        vim.wo[win][0].winbar = bar:format(windows.escape_statusline(path), windows.escape_statusline(title))
      end
    end
  end
end

---Show the project's file in the windows of its copy, at the same place.
---@param buf integer
---@param path string
local function show_original(buf, path)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      local view = vim.fn.winsaveview()
      files.ignoring_swap_files(api.nvim_command, 'silent keepalt edit ' .. vim.fn.fnameescape(path))
      vim.fn.winrestview(view)
    end)
  end
end

---@param buf integer
---@param path string Within its worktree.
local function close(buf, path)
  if vim.fn.filereadable(path) == 1 then
    show_original(buf, path)
  end
  files.close(buf)
end

---@param buf integer
---@param path string
local function warn_of_unsaved_text(buf, path)
  notify.unasked(
    ('the worktree is gone. Your unsaved %s stays until you :bdelete! it.'):format(path),
    true,
    function()
      return api.nvim_buf_is_loaded(buf)
    end
  )
end

---@param folder string A worktree that has been removed.
local function close_buffers(folder)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local path = api.nvim_buf_is_valid(buf) and path_in(folder, buf)
    if path and vim.bo[buf].modified then
      vim.defer_fn(function()
        warn_of_unsaved_text(buf, path)
      end, REPORT_MS)
    elseif path then
      close(buf, path)
    end
  end
end

---Call this before a merge or a discard, which takes the unsaved text of the files that it reports.
---@param folder string
---@return fun(taken: string[]) close_taken It closes their buffers, unless the user has typed in them since.
function M.note_unsaved(folder)
  local ticks = {}
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufmodified = 1 })) do
    ticks[buffer.bufnr] = buffer.changedtick
  end
  return function(taken)
    for buf, tick in pairs(ticks) do
      local path = api.nvim_buf_is_loaded(buf) and path_in(folder, buf)
      local is_taken = vim.list_contains(taken, path) and api.nvim_buf_get_changedtick(buf) == tick
      if path and is_taken and vim.fn.isdirectory(folder) == 0 then
        vim.bo[buf].modified = false
        close(buf, path)
      end
    end
  end
end

---@param state tenon.State
local function follow(state)
  local folder = state.worktree
  if folder ~= '' and vim.fn.isdirectory(folder) == 1 then
    titles[folder] = state.title
    label_windows()
  elseif titles[folder] then
    titles[folder] = nil
    events.emit({ type = 'worktree_removed', folder = folder })
    close_buffers(folder)
  end
end

events.on('state', follow)
events.on('history', function(history)
  follow(history.state)
end)

autocmds.group('worktrees')('BufWinEnter', label_windows)

return M
