-- Completes `@` and `/` words in the input area as they are typed.
local server = require('tenon.server')
local task = require('tenon.task')

local api = vim.api

local M = {}

---@type string? The word for which the menu was last asked.
local asked

---@return string? word
local function word_at_cursor()
  local before = api.nvim_get_current_line():sub(1, vim.fn.col('.') - 1)
  if vim.fn.line('.') == 1 and before:find('^/%S*$') then
    return before
  end
  return (' ' .. before):match('%s(@%S*)$')
end

---@return boolean choosing Whether an item of the menu is selected.
function M.is_choosing()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ 'selected' }).selected ~= -1
end

---Keep the menu shut for the word at the cursor, which the user did not type.
function M.skip()
  asked = word_at_cursor()
end

function M.update()
  local buf = api.nvim_get_current_buf()
  local word = word_at_cursor()
  local is_new = word ~= asked
  asked = word
  -- A broken server would be reported again at every key.
  if not (word and is_new and server.is_running_or_starting()) or M.is_choosing() then
    return
  end
  local params = { word = word, uri = server.cwd_uri(), handles = task.OWN_COMMANDS }
  server.request('tenon/complete', params, function(offers)
    if word_at_cursor() == word and api.nvim_get_current_buf() == buf and vim.fn.mode() == 'i' then
      local items = vim.tbl_map(function(offer)
        return { word = offer.text, menu = offer.detail, equal = 1 }
      end, offers)
      vim.fn.complete(vim.fn.col('.') - #word, items)
    end
  end)
end

return M
