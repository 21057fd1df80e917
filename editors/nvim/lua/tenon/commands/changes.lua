-- Shows a task's changes: in the quickfix list, and each file's old text beside its new.
local diff_tab = require('tenon.ui.diff_tab')
local events = require('tenon.core.events')
local input = require('tenon.chat.input')
local notify = require('tenon.core.notify')
local server = require('tenon.server')
local task = require('tenon.task')

local api = vim.api

local M = {}

---@param changes table[] As `tenon/changes` gives them.
---@return vim.quickfix.entry[]
local function entries(changes)
  local items = {}
  for _, change in ipairs(changes) do
    local filename = vim.uri_to_fname(change.uri)
    if change.kind ~= 'edited' or #change.hunks == 0 then
      table.insert(items, { filename = filename, lnum = 1, text = change.summary })
    end
    if change.kind == 'edited' or change.kind == 'moved' then
      for _, hunk in ipairs(change.hunks) do
        table.insert(items, { filename = filename, lnum = hunk.line, text = hunk.text })
      end
    end
  end
  return items
end

---The old side follows whichever file the quickfix list brings into the new one.
---@param changes table[]
---@return integer win
local function compare(changes)
  local by_buffer = {}
  for _, change in ipairs(changes) do
    by_buffer[vim.uri_to_bufnr(change.uri)] = change
  end
  local old, new = diff_tab.open(vim.uri_to_bufnr(changes[1].uri))
  local function follow()
    if not (api.nvim_win_is_valid(old) and api.nvim_win_is_valid(new)) then
      return
    end
    local change = by_buffer[api.nvim_win_get_buf(new)] or {}
    if change.before or change.kind == 'created' then
      diff_tab.compare(old, new, change.before or '', change.path .. ' before')
    else
      diff_tab.compare(old, new, nil, 'Nothing to compare')
    end
  end
  follow()
  vim.fn.cursor(vim.fn.getqflist()[1].lnum, 1)
  api.nvim_create_autocmd('BufWinEnter', {
    callback = function()
      if api.nvim_get_current_win() == new then
        vim.schedule(follow)
      end
      return not api.nvim_win_is_valid(old)
    end,
  })
  return old
end

---@type integer? A window of the last comparison.
local compared

function M.show()
  local worktree = task.worktree()
  server.request('tenon/changes', { taskId = task.main_id(), texts = true }, function(changes)
    if #changes == 0 then
      return notify.info('this task has no changes.')
    end
    vim.fn.setqflist(
      {},
      ' ',
      { title = 'Tenon: changes', items = entries(changes), context = { worktree = worktree } }
    )
    if vim.fn.getcmdwintype() ~= '' then
      return
    end
    -- The answer may come after the user has gone on to type.
    local win = api.nvim_get_current_win()
    local typing = vim.fn.mode() ~= 'n' and not (win == input.window() and input.is_empty())
    if not typing then
      vim.cmd.stopinsert()
      diff_tab.close(compared)
      compared = compare(changes)
    end
    vim.cmd('botright copen ' .. math.min(#vim.fn.getqflist(), 10, math.ceil(vim.o.lines / 5)))
    if typing then
      api.nvim_set_current_win(win)
    end
  end)
end

-- The list and the comparison would lead to files that are gone.
events.on('worktree_removed', function(event)
  if vim.deep_equal(vim.fn.getqflist({ context = 0 }).context, { worktree = event.folder }) then
    vim.fn.setqflist({}, 'r', { items = {} })
    diff_tab.close(compared)
  end
end)

return M
