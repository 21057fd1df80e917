-- Tells whether a completion menu is open: Neovim's own, or one that nvim-cmp or blink.cmp draws.
-- Neither plugin is loaded from here, since a plugin manager may be keeping it for later.
local autocmds = require('tenon.core.autocmds')

local M = {}

local on_change = function() end
local is_following_cmp = false

---nvim-cmp has events of its own in place of autocommands, and may be loaded at any time.
---@return boolean
local function is_cmp_open()
  local cmp = package.loaded['cmp']
  -- Other plugins put a part of its interface under this name.
  if not (type(cmp) == 'table' and cmp.visible and cmp.event) then
    return false
  end
  if not is_following_cmp then
    is_following_cmp = true
    cmp.event:on('menu_opened', on_change)
    cmp.event:on('menu_closed', on_change)
  end
  return cmp.visible()
end

---@return boolean
local function is_blink_open()
  local blink = package.loaded['blink.cmp']
  return type(blink) == 'table' and blink.is_menu_visible ~= nil and blink.is_menu_visible()
end

---@return boolean
function M.is_open()
  return vim.fn.pumvisible() == 1 or is_cmp_open() or is_blink_open()
end

---@param callback fun() Called when a menu opens or closes.
function M.watch(callback)
  on_change = callback
  local on = autocmds.group('completion_menu')
  on({ 'CompleteChanged', 'CompleteDone' }, callback)
  on('User', callback, { 'BlinkCmpMenuOpen', 'BlinkCmpMenuClose' })
end

return M
