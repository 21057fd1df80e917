-- The card in the panel that shows a project's hooks and MCP servers, and lets the user trust them.
local events = require('tenon.core.events')
local panel_buffer = require('tenon.chat.panel_buffer')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

M.KEY = '<LocalLeader>t'

---@alias tenon.Untrusted { digest: string, summary: string, sections: { heading: string, lines: string[] }[] }

---@type { digest: string, choice_row: integer }? The newest card in the panel.
local drawn

---@param untrusted tenon.Untrusted
---@param again? boolean Draw it even if the panel has that card already.
local function announce(untrusted, again)
  events.emit({ type = 'trust_card', untrusted = untrusted, again = again })
end

---@param digest string That of the card that the user has read.
local function trust(digest)
  server.execute('tenon.trust', { digest = digest, uri = server.cwd_uri() }, function(result)
    events.notice(result.message, result.trusted)
    if result.untrusted then
      announce(result.untrusted, true)
    elseif task.id then
      task.redraw() -- That takes the card away.
    end
  end)
end

---Ask the server what is skipped, and have it drawn.
---@param is_asked_for? boolean The user wants to see it now.
function M.fetch(is_asked_for)
  server.request('tenon/status', { uri = server.cwd_uri() }, function(status)
    if status.untrusted then
      announce(status.untrusted, is_asked_for)
    elseif is_asked_for then
      events.notice('Nothing in this project waits for your trust.', true)
    end
  end)
end

---@param event tenon.Event A `trust_card`.
function M.draw(event)
  local card = event.untrusted
  if drawn and drawn.digest == card.digest and not event.again then
    return
  end
  panel_buffer.gap()
  panel_buffer.line('Trust these files? Until then, they are skipped.', 'TenonQuestion')
  for _, section in ipairs(card.sections) do
    panel_buffer.line(section.heading, 'TenonTool')
    for _, line in ipairs(section.lines) do
      panel_buffer.line('  ' .. line)
    end
  end
  drawn = { digest = card.digest, choice_row = panel_buffer.end_row() }
  local key = vim.fn.keytrans(vim.keycode(M.KEY))
  panel_buffer.line(('  [Trust]  %s in the panel, or <CR> here'):format(key), 'TenonChoice')
  panel_buffer.link(drawn.choice_row, trust, card.digest)
  panel_buffer.gap()
end

function M.forget()
  drawn = nil
end

---Trust what the card shows if the user can see it, and otherwise show it.
---@param panel_win? integer
function M.trust_if_seen(panel_win)
  if drawn and panel_win and vim.fn.screenpos(panel_win, drawn.choice_row + 1, 1).row > 0 then
    trust(drawn.digest)
  else
    M.fetch(true)
  end
end

return M
