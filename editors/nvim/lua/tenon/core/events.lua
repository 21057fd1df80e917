-- Passes events to whoever listens: those of docs/reference/protocol.md, and the plugin's own, such as
-- `server_starting`, `server_started`, `attached` and `server_stopped`.
local M = {}

---@alias tenon.Event table<string, any>

---@type { kind: string, callback: fun(event: tenon.Event) }[]
local listeners = {}

---@param kind string An event's `type`, or `*` for all.
---@param callback fun(event: tenon.Event)
function M.on(kind, callback)
  table.insert(listeners, { kind = kind, callback = callback })
end

---@param event tenon.Event
function M.emit(event)
  for _, listener in ipairs(listeners) do
    if listener.kind == '*' or listener.kind == event.type then
      listener.callback(event)
    end
  end
end

---Put a notice in the panel.
---@param text string
---@param ok? boolean Unless it is true, the notice is a warning.
function M.notice(text, ok)
  M.emit({ type = 'notice', level = ok and 'info' or 'warning', text = text })
end

return M
