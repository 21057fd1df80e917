-- Puts a task's changes in the quickfix list.
local M = {}

---@param changes table[] As `tenon/changes` gives them.
---@return vim.quickfix.entry[]
local function entries(changes)
  local items = {}
  for _, change in ipairs(changes) do
    local filename, moved = vim.uri_to_fname(change.uri), (change.movedFrom or '') ~= ''
    local whole = change.summary == 'created' or change.summary == 'deleted'
    if whole or moved or #change.hunks == 0 then
      table.insert(items, { filename = filename, lnum = 1, text = change.summary })
    end
    for _, hunk in ipairs(whole and {} or change.hunks) do
      table.insert(items, { filename = filename, lnum = hunk.line, text = hunk.text })
    end
  end
  return items
end

---@param task_id? string The newest task if nil.
function M.quickfix(task_id)
  require('tenon.server').request('tenon/changes', { taskId = task_id }, function(changes)
    if #changes == 0 then
      return vim.notify('Tenon: this task has no changes.')
    end
    vim.fn.setqflist({}, ' ', { title = 'Tenon: changes', items = entries(changes) })
    -- The answer may come after the user has gone on to type.
    local win, typing = vim.api.nvim_get_current_win(), vim.fn.mode() ~= 'n'
    if vim.fn.getcmdwintype() == '' then
      vim.cmd('botright copen ' .. math.min(#vim.fn.getqflist(), 10))
      if typing then
        vim.api.nvim_set_current_win(win)
      end
    end
  end)
end

return M
