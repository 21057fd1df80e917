-- Chooses the provider and the model, until Neovim exits.
local chat = require('tenon.chat')
local notify = require('tenon.core.notify')
local options = require('tenon.core.options')
local picker = require('tenon.ui.picker')
local server = require('tenon.server')
local task = require('tenon.task')

local M = {}

-- These mean nothing to another provider, and a key must not go there.
local UNSET = {
  api = vim.NIL,
  api_key_command = vim.NIL,
  api_key_env = vim.NIL,
  base_url = vim.NIL,
  context_window = vim.NIL,
  effort = vim.NIL,
  max_output_tokens = vim.NIL,
  model = vim.NIL,
}

---@param kind 'model'|'provider'
---@return string[]
function M.names(kind)
  local status = server.await('tenon/status', { uri = server.cwd_uri() }) or { models = {}, providers = {} }
  if kind == 'model' then
    return status.models
  end
  return vim.tbl_map(function(provider)
    return provider.name
  end, status.providers)
end

---@param name string
function M.use_model(name)
  server.configure({ model = name })
  task.note_fixed()
  chat.update_model_name(function(in_use)
    if in_use ~= name and task.id then -- The task has a model of its own, which wins over the setting.
      local argument = { taskId = task.main_id(), prompt = '/model ' .. name }
      server.execute('tenon.input', argument, function()
        chat.update_model_name()
      end)
    end
  end)
end

---@param name string Empty to choose from a list.
function M.model(name)
  if name ~= '' then
    M.use_model(name)
    return notify.info(('the next turn uses %s.'):format(name))
  end
  server.request('tenon/status', { uri = server.cwd_uri(), listModels = true }, function(status)
    if #status.models == 0 then
      local hint = status.url ~= '' and ' If it needs a key, use :Tenon setup.' or ''
      return notify.warn(('no model is known for %s. Use :Tenon model NAME.%s'):format(status.provider, hint))
    end
    local function describe(model)
      return model == status.model and model .. ' (in use)' or model
    end
    picker.select('Model of ' .. status.provider, status.models, describe, M.model)
  end)
end

---@param name string
---@param url string?
function M.use_provider(name, url)
  local changes = vim.tbl_extend('force', UNSET, { provider = name, base_url = url })
  if not vim.tbl_get(options.get(), 'settings', 'suggest', 'provider') then
    changes.suggest = vim.deepcopy(UNSET)
  end
  server.configure(changes)
end

---@param name string
---@param url string?
local function switch_provider(name, url)
  M.use_provider(name, url)
  chat.update_model_name()
  notify.info(('the next turn uses %s.'):format(name))
  M.model('')
end

---@param name string
local function switch_with_url(name)
  vim.ui.input({ prompt = ('URL of %s: '):format(name) }, function(typed)
    local url = vim.trim(typed or '')
    if url:match('^https?://%S+$') then
      switch_provider(name, url)
    elseif url ~= '' then
      notify.warn('the URL must start with http:// or https://.')
    end
  end)
end

---@param name string Empty to choose from a list.
function M.provider(name)
  server.request('tenon/status', { uri = server.cwd_uri() }, function(status)
    local function describe(provider)
      local label = provider.name .. ': ' .. provider.description
      return provider.name == status.provider and label .. ' (in use)' or label
    end
    local function choose(provider)
      if provider.name == status.provider then
        M.model('')
      elseif provider.needsUrl then
        switch_with_url(provider.name)
      else
        switch_provider(provider.name)
      end
    end
    if name == '' then
      return picker.select('Provider', status.providers, describe, choose)
    end
    for _, provider in ipairs(status.providers) do
      if provider.name == name then
        return choose(provider)
      end
    end
    notify.warn(('there is no provider %s. :Tenon provider lists them.'):format(name))
  end)
end

return M
