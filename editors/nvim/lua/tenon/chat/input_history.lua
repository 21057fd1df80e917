-- Earlier messages, for Up and Down in the input area.
local M = {}

---@type string[] Oldest first.
local messages = {}
---@type { index: integer, draft: string }? Where the user is among them, and what they had written.
local place

---@param text string
function M.add(text)
  messages = vim.tbl_filter(function(other)
    return other ~= text
  end, messages)
  table.insert(messages, text)
  place = nil
end

---Those of a task that was begun elsewhere count as older than any that were typed here.
---@param prompts string[]
function M.learn(prompts)
  for index = #prompts, 1, -1 do
    if not vim.list_contains(messages, prompts[index]) then
      table.insert(messages, 1, prompts[index])
      place = place and { index = place.index + 1, draft = place.draft }
    end
  end
end

---@param direction 1|-1
---@param written string What is in the input area.
---@return string? text None if there is nothing further.
function M.step(direction, written)
  if not place or place.index > #messages then
    place = { index = #messages + 1, draft = written }
  end
  local index = place.index + direction
  if index < 1 or index > #messages + 1 then
    return nil
  end
  place.index = index
  return messages[index] or place.draft
end

return M
