-- Chooses a service, tries it and saves it, as `tenon setup` does. The server says what to ask next.
local events = require('tenon.core.events')
local models = require('tenon.commands.models')
local notify = require('tenon.core.notify')
local picker = require('tenon.ui.picker')
local server = require('tenon.server')
local windows = require('tenon.ui.windows')

local M = {}

local TIMEOUT_MS = 10 * 60 * 1000 -- The service may have to load its model first. CTRL-C ends the try.
local OTHER_MODEL = 'Another one…'

---@alias tenon.ServiceAnswers { provider: string, url?: string, key?: string, model?: string }

---@type fun(answers: tenon.ServiceAnswers)
local try

---@param prompt string
---@param default string
---@param on_answer fun(text: string) Not called if the user cancels or gives nothing.
local function ask_text(prompt, default, on_answer)
  vim.ui.input({ prompt = prompt .. ' ', default = default }, function(typed)
    if typed and vim.trim(typed) ~= '' then
      on_answer(vim.trim(typed))
    end
  end)
end

---@param prompt string
---@param answers tenon.ServiceAnswers
local function ask_key(prompt, answers)
  -- vim.ui.input cannot hide what is typed.
  local ok, typed = pcall(vim.fn.inputsecret, { prompt = prompt .. ' ', cancelreturn = vim.NIL })
  if ok and typed ~= vim.NIL then
    try(vim.tbl_extend('force', answers, { key = vim.trim(typed) }))
  end
end

---@param step table The result of `tenon/tryService`.
---@param answers tenon.ServiceAnswers
local function ask_model(step, answers)
  local function try_model(model)
    try(vim.tbl_extend('force', answers, { model = model }))
  end
  if #step.models == 0 then
    return ask_text(step.message .. ' Model:', step.model or '', try_model)
  end
  picker.select(step.message, vim.list_extend(step.models, { OTHER_MODEL }), tostring, function(model, index)
    if index == #step.models then
      ask_text('Model:', '', try_model)
    else
      try_model(model)
    end
  end)
end

---@param step table A result of `tenon/tryService` that is `done`, and so has been saved.
---@param answers tenon.ServiceAnswers
local function use_service(step, answers)
  if not step.sameService then
    models.use_provider(answers.provider, step.baseUrl ~= '' and step.baseUrl or nil)
  end
  models.use_model(step.model)
  events.notice(step.message, true)
end

---Have the server try the answers. A try that the user stops waiting for is cancelled, so that it is not saved.
---@param answers tenon.ServiceAnswers
---@return table? step Nil after an error or CTRL-C.
local function await_step(answers)
  local step
  local is_over = false
  local function on_step(result)
    if is_over and result.next == 'done' then
      use_service(result, answers) -- The cancellation came too late.
    end
    step = result
    is_over = true
  end
  local function on_error()
    is_over = true
  end
  vim.cmd.redraw()
  notify.info('trying the service… CTRL-C cancels.')
  local params = vim.tbl_extend('error', answers, { save = true, uri = server.cwd_uri() })
  local _, cancel = server.request('tenon/tryService', params, on_step, on_error)
  -- Keys that are typed meanwhile wait for the next question. Otherwise a pasted API key would run as commands.
  server.wait(function()
    return is_over
  end, TIMEOUT_MS)
  vim.cmd('redraw | echo')
  if not is_over then
    is_over = true
    cancel()
    notify.info('stopped trying the service.')
  end
  return step
end

function try(answers)
  local step = await_step(answers)
  if not step then
    return
  elseif step.next == 'url' then
    ask_text(step.message .. ' Address:', step.url, function(url)
      try({ provider = answers.provider, url = url })
    end)
  elseif step.next == 'key' then
    ask_key(step.message, answers)
  elseif step.next == 'model' then
    ask_model(step, answers)
  else
    use_service(step, answers)
  end
end

---@return table? status
local function await_status()
  vim.cmd.stopinsert()
  return (server.await('tenon/status', { uri = server.cwd_uri() }))
end

local function choose_service()
  local status = await_status()
  if status then
    picker.select('Service', status.providers, function(provider)
      return picker.one_line(provider.name .. ': ' .. provider.description)
    end, function(provider)
      try({ provider = provider.name })
    end)
  end
end

local function set_key()
  local status = await_status()
  if status then
    local service = status.url ~= '' and status.url or status.provider
    ask_key(('API key for %s:'):format(service), { provider = status.provider, model = status.model })
  end
end

---@param field 'settingsFile'|'logFile'
local function open_file(field)
  local status = await_status()
  if status then
    windows.enter(vim.fn.bufadd(status[field]))
  end
end

---@param how ''|'key'|'settings'|'log'
function M.run(how)
  if how == 'key' then
    set_key()
  elseif how == 'settings' then
    open_file('settingsFile')
  elseif how == 'log' then
    open_file('logFile')
  else
    choose_service()
  end
end

return M
