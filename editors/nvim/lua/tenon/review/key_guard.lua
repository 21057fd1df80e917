-- Keeps a key that was meant for one approval from answering the next, which may come a moment later.
local M = {}

M.DELAY_MS = 1000

---@type table<string, boolean> The tasks that have had an approval settled in this turn.
local answered = {}
---@type table<string, number> By approval: when it came, or when a key last came too soon for it.
local since = {}
local last = { id = '', time = -math.huge } -- The newest answer, after which another task's approval may be at hand.

---@return number
local function now()
  return vim.uv.hrtime() / 1e6
end

---@param event tenon.Event
function M.follow(event)
  if event.type == 'approval_asked' and answered[event.taskId] then
    since[event.approval.id] = now()
  elseif event.type == 'approval_settled' then
    answered[event.taskId], since[event.id] = true, nil
  elseif event.type == 'turn_ended' then
    answered[event.taskId] = nil
  end
end

---@param approval tenon.Approval
function M.note_answer(approval)
  last = { id = approval.id, time = now() }
end

---Tells the user if not. A key that is held down never gets through.
---@param approval tenon.Approval
---@return boolean
function M.allows(approval)
  local start = math.max(since[approval.id] or -math.huge, last.id ~= approval.id and last.time or -math.huge)
  if now() - start < M.DELAY_MS then
    since[approval.id] = now()
    vim.notify('Tenon: this one has only just come.', vim.log.levels.WARN)
    return false
  end
  return true
end

return M
