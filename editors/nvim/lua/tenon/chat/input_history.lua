-- Earlier messages, for Up and Down in the input area.
local M = {}

---@type string[] Oldest first.
local messages = {}
---@type { index: integer, draft: string }? Where the user is among them, and what they had written.
local position

---@param text string
function M.add(text)
  messages = vim.tbl_filter(function(other)
    return other ~= text
  end, messages)
  table.insert(messages, text)
  position = nil
end

---Add the messages of a task that was begun elsewhere. They count as older than any that were typed here.
---@param prompts string[]
function M.add_older(prompts)
  for index = #prompts, 1, -1 do
    if not vim.list_contains(messages, prompts[index]) then
      table.insert(messages, 1, prompts[index])
      position = position and { index = position.index + 1, draft = position.draft }
    end
  end
end

---@param direction 1|-1
---@param written string What is in the input area.
---@return string? text Nil if there is nothing further.
function M.step(direction, written)
  if not position or position.index > #messages then
    position = { index = #messages + 1, draft = written }
  end
  local index = position.index + direction
  if index < 1 or index > #messages + 1 then
    return nil
  end
  position.index = index
  return messages[index] or position.draft
end

return M
