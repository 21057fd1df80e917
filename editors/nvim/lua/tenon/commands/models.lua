-- Choosing the provider and the model, until Neovim exits.
local refuse = require('tenon.commands.actions').refuse
local server = require('tenon.server')

local M = {}

-- These mean nothing to another provider, and a key must not go there.
local PROVIDER_SETTINGS = {
  'model',
  'base_url',
  'api_key_env',
  'api_key_command',
  'context_window',
  'api',
  'effort',
  'max_output_tokens',
}

---@param kind 'model'|'provider'
---@return string[]
function M.names(kind)
  local status = server.await('tenon/status', server.folder_params()) or {}
  return kind == 'model' and status.models
    or vim.tbl_map(function(one)
      return one.name
    end, status.providers or {})
end

---@param name string Empty to choose from a list.
function M.model(name)
  if name ~= '' then
    server.configure({ model = name })
    require('tenon.chat').set_model_name(name)
    return vim.notify(('Tenon: the next turn uses %s.'):format(name))
  end
  server.request('tenon/status', { uri = server.folder_params().uri, listModels = true }, function(status)
    if #status.models == 0 then
      local hint = status.url ~= '' and ' If it needs a key, run `tenon setup` in a terminal.' or ''
      return refuse(('no model is known for %s. Use :Tenon model NAME.%s'):format(status.provider, hint))
    end
    vim.ui.select(status.models, {
      prompt = ('Model of %s'):format(status.provider),
      format_item = function(one)
        return one == status.model and one .. ' (in use)' or one
      end,
    }, function(chosen)
      if chosen then
        M.model(chosen)
      end
    end)
  end)
end

---@param name string
---@param url string?
local function switch(name, url)
  local unset = {}
  for _, key in ipairs(PROVIDER_SETTINGS) do
    unset[key] = vim.NIL
  end
  local changes = vim.tbl_extend('force', unset, { provider = name, base_url = url })
  if not vim.tbl_get(require('tenon.core.options').get(), 'settings', 'suggest', 'provider') then
    changes.suggest = unset
  end
  server.configure(changes)
  vim.notify(('Tenon: the next turn uses %s.'):format(name))
  M.model('')
end

---@param choice { name: string, description: string, needsUrl: boolean }
---@param current string
local function choose(choice, current)
  if choice.name == current then
    M.model('')
  elseif not choice.needsUrl then
    switch(choice.name)
  else
    vim.ui.input({ prompt = ('URL of %s: '):format(choice.name) }, function(typed)
      local url = typed and vim.trim(typed) or ''
      if url:match('^https?://%S+$') then
        switch(choice.name, url)
      elseif url ~= '' then
        refuse('the URL must start with http:// or https://.')
      end
    end)
  end
end

---@param name string Empty to choose from a list.
function M.provider(name)
  server.request('tenon/status', server.folder_params(), function(status)
    if name ~= '' then
      local named = vim.iter(status.providers):find(function(one)
        return one.name == name
      end)
      if not named then
        return refuse(('there is no provider %s. :Tenon provider lists them.'):format(name))
      end
      return choose(named, status.provider)
    end
    vim.ui.select(status.providers, {
      prompt = 'Provider',
      format_item = function(one)
        return ('%s: %s%s'):format(
          one.name,
          one.description,
          one.name == status.provider and ' (in use)' or ''
        )
      end,
    }, function(chosen)
      if chosen then
        choose(chosen, status.provider)
      end
    end)
  end)
end

return M
