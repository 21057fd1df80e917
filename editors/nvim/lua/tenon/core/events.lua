-- Passes the server's events, and the plugin's own notices, to whoever listens.
local M = {}

---@alias tenon.Event table<string, any> As in docs/reference/protocol.md, or `{ type = 'server_stopped' }`.

---@type fun(event: tenon.Event)[]
local listeners = {}

---@param listener fun(event: tenon.Event)
function M.listen(listener)
  table.insert(listeners, listener)
end

---@param event tenon.Event
function M.emit(event)
  for _, listener in ipairs(listeners) do
    listener(event)
  end
end

---@param message string
function M.warn(message)
  M.emit({ type = 'notice', level = 'warning', text = message })
end

return M
