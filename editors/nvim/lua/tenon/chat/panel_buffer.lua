-- The panel's buffer: a body that grows at its end row, and below that a footer that is replaced whole.
-- Rows count from 0.
local api = vim.api

local M = {}

M.namespace = api.nvim_create_namespace('tenon.panel')

---@class tenon.PanelRow
---@field [1] string Its text.
---@field [2] string? Its highlight.
---@field spans? tenon.Span[]
---@field has_code? boolean Text between backticks is code.
---@field action? function What <CR> calls, with `argument`.
---@field argument? string

local buf = -1
---@type tenon.PanelRow[]
local footer = {}
---@type { first: integer, last: integer }[]
local folds = {}
---@type table<integer, { action: function, argument: string }> What <CR> does on rows of the body.
local links = {}

---@return boolean
function M.exists()
  return api.nvim_buf_is_loaded(buf)
end

---Make a buffer of Tenon's own. The text in it is never read as modelines.
---@param name string
---@return integer buf
function M.create_named(name)
  local unloaded = vim.fn.bufnr('^' .. name .. '$')
  if unloaded ~= -1 then
    api.nvim_buf_delete(unloaded, { force = true })
  end
  local new = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(new, name)
  vim.bo[new].modeline = false
  return new
end

---@return integer
function M.buffer()
  if not M.exists() then
    buf = M.create_named('tenon://task')
    footer = {}
    folds = {}
    links = {}
    vim.bo[buf].undolevels = -1
    vim.bo[buf].modifiable = false
    vim.bo[buf].formatlistpat = [=[^\s*\%([-*+>•✓✗]\|\d\+\.\)\s\+]=] -- This gives hanging indents.
    vim.bo[buf].filetype = 'tenon'
  end
  return buf
end

---@return integer[]
function M.windows()
  return M.exists() and vim.fn.win_findbuf(buf) or {}
end

---@return boolean
function M.has_footer()
  return #footer > 0
end

---@return integer row The body's last, at which text is appended.
function M.end_row()
  return api.nvim_buf_line_count(M.buffer()) - #footer - 1
end

---@param row integer
---@return string
function M.text(row)
  return api.nvim_buf_get_lines(M.buffer(), row, row + 1, false)[1] or ''
end

---@param row integer
---@param highlight? string
---@param spans? tenon.Span[] These go over the row's own highlight.
function M.highlight(row, highlight, spans)
  if highlight then
    api.nvim_buf_set_extmark(buf, M.namespace, row, 0, { end_col = #M.text(row), hl_group = highlight })
  end
  for _, span in ipairs(spans or {}) do
    local style = { end_col = span.to, hl_group = span.group, priority = 4200 }
    api.nvim_buf_set_extmark(buf, M.namespace, row, span.from, style)
  end
end

---Draw what is between backticks as code, without the backticks.
---@param row integer
function M.highlight_code(row)
  for from, after in M.text(row):gmatch('()`[^`]+`()') do
    M.highlight(row, nil, { { from = from - 1, to = after - 1, group = 'TenonCode' } })
    for _, backtick in ipairs({ from - 1, after - 2 }) do
      api.nvim_buf_set_extmark(buf, M.namespace, row, backtick, { end_col = backtick + 1, conceal = '' })
    end
  end
end

---@param first integer
---@param after integer
function M.clear_highlights(first, after)
  api.nvim_buf_clear_namespace(buf, M.namespace, first, after)
end

---@param change function One of the API's, which takes the buffer first.
local function edit(change, ...)
  vim.bo[M.buffer()].modifiable = true
  change(buf, ...)
  vim.bo[buf].modifiable = false
end

---@param text string
---@param highlight? string
function M.append(text, highlight)
  local first = M.end_row()
  local column = #M.text(first)
  edit(api.nvim_buf_set_text, first, column, first, column, vim.split(text, '\r?\n'))
  if highlight then
    M.clear_highlights(first, first + 1)
    local last = M.text(M.end_row()) == '' and M.end_row() - 1 or M.end_row()
    for row = first, last do
      M.highlight(row, highlight)
    end
  end
end

function M.end_line()
  if M.text(M.end_row()) ~= '' then
    M.append('\n')
  end
end

---Leave one empty row, unless at the top.
function M.gap()
  M.end_line()
  if M.end_row() > 0 and M.text(M.end_row() - 1) ~= '' then
    M.append('\n')
  end
end

---Append whole lines.
---@param text string
---@param highlight? string
function M.line(text, highlight)
  M.end_line()
  M.append(text .. '\n', highlight)
end

---@param row integer
---@param text string One line.
---@param highlight string
function M.rewrite(row, text, highlight)
  M.clear_highlights(row, row + 1)
  edit(api.nvim_buf_set_text, row, 0, row, #M.text(row), { text })
  M.highlight(row, highlight)
end

---@param first integer No fold or link comes after it.
---@param after integer
---@param rows tenon.PanelRow[] Of one line each.
function M.replace(first, after, rows)
  if first < after then
    M.clear_highlights(first, after)
  end
  local lines = vim.tbl_map(function(row)
    return row[1]
  end, rows)
  edit(api.nvim_buf_set_lines, first, after, false, lines)
  for index, row in ipairs(rows) do
    M.highlight(first + index - 1, row[2], row.spans)
    if row.has_code then
      M.highlight_code(first + index - 1)
    end
  end
end

---Remove rows of the body, along with any fold or link from `first` on.
---@param first integer
---@param after integer No later than the end row.
function M.remove(first, after)
  while #folds > 0 and folds[#folds].first >= first do
    table.remove(folds)
  end
  for row in pairs(links) do
    links[row] = row < first and links[row] or nil
  end
  if first < after then
    M.replace(first, after, {})
  end
end

---@param rows tenon.PanelRow[] Their text may have several lines.
function M.set_footer(rows)
  local first = M.end_row() + 1
  footer = {}
  for _, row in ipairs(rows) do
    for line in vim.gsplit(row[1], '\r?\n') do
      table.insert(footer, vim.tbl_extend('force', row, { line }))
    end
  end
  M.replace(first, api.nvim_buf_line_count(buf), footer)
end

---@param row integer
---@param action function
---@param argument string
function M.link(row, action, argument)
  links[row] = { action = action, argument = argument }
end

---@param row integer
---@return function? action, string? argument
function M.action_at(row)
  local target = links[row] or footer[row - M.end_row()] or {}
  return target.action, target.argument
end

---Fold the rows, but not under the eyes of a user who is reading them.
---@param first integer
---@param last integer
function M.fold(first, last)
  if first >= last then
    return
  end
  table.insert(folds, { first = first, last = last })
  for _, win in ipairs(M.windows()) do
    if vim.wo[win].foldmethod == 'manual' then
      local cursor = api.nvim_win_get_cursor(win)[1] - 1
      vim.fn.win_execute(win, ('%d,%dfold'):format(first + 1, last + 1))
      if win == api.nvim_get_current_win() and cursor > first and cursor < last - 1 then
        vim.cmd.foldopen({ range = { first + 1 } })
      end
    end
  end
end

---Folds belong to a window, so the current one needs them all if it is new.
function M.refold()
  for _, fold in ipairs(folds) do
    if vim.fn.foldlevel(fold.first + 1) == 0 then
      vim.cmd.fold({ range = { fold.first + 1, fold.last + 1 } })
    end
  end
end

---Before a redraw, note the current window's place and its open folds.
---@return fun() restore It is called in the same window.
function M.save_view()
  local view = vim.fn.winsaveview()
  local open_folds = vim.tbl_filter(function(fold)
    return vim.fn.foldclosed(fold.first + 1) == -1
  end, folds)
  return function()
    for _, fold in ipairs(open_folds) do
      pcall(vim.cmd.foldopen, { range = { fold.first + 1 } })
    end
    -- The cursor must not end up in the footer, where Enter would take a choice.
    view.lnum = math.min(view.lnum, M.end_row() + 1)
    vim.fn.winrestview(view)
  end
end

return M
