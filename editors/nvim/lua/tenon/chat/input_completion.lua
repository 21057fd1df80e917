-- Completes `@` and `/` words in the input area as they are typed.
local server = require('tenon.server')

local api = vim.api

local M = {}

---@type string? The word for which the menu was last asked.
local asked

---@return string? word
---@return integer column Where it starts, from 1.
local function word_at_cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  local before = api.nvim_get_current_line():sub(1, column)
  local word = (' ' .. before):match('%s(@%S*)$') or row == 1 and before:match('^/%S*$') or nil
  return word, column - #(word or '') + 1
end

---Keeps the menu shut for the word at the cursor, which the user did not type.
function M.skip()
  asked = word_at_cursor()
end

function M.update()
  local buf, word = api.nvim_get_current_buf(), word_at_cursor()
  local choosing = vim.fn.pumvisible() == 1 and vim.fn.complete_info({ 'selected' }).selected ~= -1
  local known = word == asked
  asked = word
  if not word or known or choosing then
    return
  end
  ---@param offers { text: string, detail: string }[]
  local function offer(offers)
    local now, column = word_at_cursor()
    if now == word and api.nvim_get_current_buf() == buf and vim.fn.mode() == 'i' then
      local items = vim.tbl_map(function(one)
        return { word = one.text, menu = one.detail, equal = 1 }
      end, offers)
      vim.fn.complete(column, items)
    end
  end
  if server.is_running_or_starting() then -- A broken server would be reported again at every key.
    local handles = require('tenon.commands').HANDLES
    server.request(
      'tenon/complete',
      { word = word, uri = server.folder_params().uri, handles = handles },
      offer
    )
  end
end

return M
