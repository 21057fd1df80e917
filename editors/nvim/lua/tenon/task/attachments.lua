-- What came back with a message that was taken back, rewound or blocked, and goes out with it again.
local M = {}

---@class tenon.Attachments As the server gives and takes them.
---@field images table[]
---@field selections { label: string }[]
---@field texts { name: string }[]

local KINDS = { 'selections', 'texts', 'images' }

---@param first? tenon.Attachments
---@param second? tenon.Attachments
---@return tenon.Attachments? both Nil if they hold nothing.
function M.join(first, second)
  local both = {}
  local count = 0
  for _, kind in ipairs(KINDS) do
    both[kind] = {}
    vim.list_extend(both[kind], first and first[kind] or {})
    vim.list_extend(both[kind], second and second[kind] or {})
    count = count + #both[kind]
  end
  return count > 0 and both or nil
end

---@param attachments? tenon.Attachments
---@return string[]
function M.names(attachments)
  local names = {}
  for _, kind in ipairs(KINDS) do
    for _, item in ipairs(attachments and attachments[kind] or {}) do
      table.insert(names, item.label or item.name or 'image')
    end
  end
  return names
end

return M
