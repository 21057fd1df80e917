-- The panel's buffer: a body that grows at its last row, the pen, and below that a footer that is replaced whole.
local api = vim.api

local M = {}

M.namespace = api.nvim_create_namespace('tenon.panel')

---@alias tenon.PanelRow { [1]: string, [2]: string?, action: function?, spans: tenon.Span[]? } Text, its highlight, and what <CR> does.

local buf = -1
---@type tenon.PanelRow[]
local footer = {}
---@type { first: integer, last: integer }[]
local folds = {}
---@type table<integer, function> What <CR> does on rows of the body.
local links = {}

---@return boolean
function M.exists()
  return api.nvim_buf_is_loaded(buf)
end

---A buffer of Tenon's own. The text in it is never read as modelines.
---@param name string
---@return integer buf
function M.scratch(name)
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
    buf, footer, folds, links = M.scratch('tenon://task'), {}, {}, {}
    vim.bo[buf].undolevels, vim.bo[buf].modifiable = -1, false
    vim.bo[buf].formatlistpat = [=[^\s*\%([-*+>•✓✗]\|\d\+\.\)\s\+]=] -- For hanging indents.
    vim.bo[buf].filetype = 'tenon'
  end
  return buf
end

---@return integer[]
function M.windows()
  return M.exists() and vim.fn.win_findbuf(buf) or {}
end

---@param change fun()
local function edit(change)
  vim.bo[M.buffer()].modifiable = true
  change()
  vim.bo[buf].modifiable = false
end

---@return integer row From 0, as all rows here.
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
function M.paint(row, highlight)
  if highlight then
    api.nvim_buf_set_extmark(buf, M.namespace, row, 0, { end_col = #M.text(row), hl_group = highlight })
  end
end

---@param row integer
---@param spans? tenon.Span[]
function M.colour(row, spans)
  for _, span in ipairs(spans or {}) do
    local style = { end_col = span.to, hl_group = span.group, priority = 4200 } -- Over the row's own.
    api.nvim_buf_set_extmark(buf, M.namespace, row, span.from, style)
  end
end

---@param first integer
---@param after integer
function M.clear_highlights(first, after)
  api.nvim_buf_clear_namespace(buf, M.namespace, first, after)
end

---@param text string
---@param highlight? string
function M.append(text, highlight)
  local row = M.end_row()
  local column = #M.text(row)
  edit(function()
    api.nvim_buf_set_text(buf, row, column, row, column, vim.split(text, '\r?\n'))
  end)
  if highlight then
    M.clear_highlights(row, row + 1)
    for each = row, M.end_row() - (M.text(M.end_row()) == '' and 1 or 0) do
      M.paint(each, highlight)
    end
  end
end

function M.end_line()
  if M.text(M.end_row()) ~= '' then
    M.append('\n')
  end
end

---Leaves one empty row, unless at the top.
function M.gap()
  M.end_line()
  if M.end_row() > 0 and M.text(M.end_row() - 1) ~= '' then
    M.append('\n')
  end
end

---Appends whole lines.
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
  edit(function()
    api.nvim_buf_set_text(buf, row, 0, row, #M.text(row), { text })
  end)
  M.paint(row, highlight)
end

---@param first integer No fold or link comes after it.
---@param after integer No later than the pen.
---@param rows tenon.PanelRow[] Of one line each.
function M.replace(first, after, rows)
  M.clear_highlights(first, after)
  edit(function()
    api.nvim_buf_set_lines(
      buf,
      first,
      after,
      true,
      vim.tbl_map(function(row)
        return row[1]
      end, rows)
    )
  end)
  for index, row in ipairs(rows) do
    M.paint(first + index - 1, row[2])
  end
end

---@param row integer
---@param action function
function M.link(row, action)
  links[row] = action
end

---Removes rows of the body, along with any fold or link from `first` on.
---@param first integer
---@param after integer No later than the pen.
function M.remove(first, after)
  while #folds > 0 and folds[#folds].first >= first do
    table.remove(folds)
  end
  for row in pairs(links) do
    links[row] = row < first and links[row] or nil
  end
  if first < after then
    M.clear_highlights(first, after)
    edit(function()
      api.nvim_buf_set_lines(buf, first, after, false, {})
    end)
  end
end

---@param rows tenon.PanelRow[] Their text may have several lines.
function M.set_footer(rows)
  local first, lines, split = M.end_row() + 1, {}, {}
  for _, row in ipairs(rows) do
    for line in vim.gsplit(row[1], '\r?\n') do
      table.insert(lines, line)
      table.insert(split, { line, row[2], action = row.action, spans = row.spans })
    end
  end
  if #footer > 0 then
    M.clear_highlights(first, -1)
  end
  footer = split
  edit(function()
    api.nvim_buf_set_lines(buf, first, -1, false, lines)
  end)
  for index, row in ipairs(footer) do
    M.paint(first + index - 1, row[2])
    M.colour(first + index - 1, row.spans)
  end
end

---@param row integer
---@return function?
function M.action_at(row)
  return links[row] or (footer[row - M.end_row()] or {}).action
end

---Folds the rows, but not under the eyes of a user who is reading them.
---@param first integer
---@param last integer
function M.fold(first, last)
  if first >= last then
    return
  end
  table.insert(folds, { first = first, last = last })
  for _, win in ipairs(M.windows()) do
    local cursor = api.nvim_win_get_cursor(win)[1] - 1
    local reading = win == api.nvim_get_current_win() and cursor > first and cursor < last - 1
    api.nvim_win_call(win, function()
      if vim.wo.foldmethod == 'manual' then
        vim.cmd.fold({ range = { first + 1, last + 1 } })
        if reading then
          vim.cmd.foldopen({ range = { first + 1 } })
        end
      end
    end)
  end
end

---For a redraw: each window gets its place and its open folds back.
---@param windows integer[]
---@return fun() restore
function M.save_views(windows)
  local places = {}
  for _, win in ipairs(windows) do
    api.nvim_win_call(win, function()
      local open = vim.tbl_filter(function(fold)
        return vim.fn.foldclosed(fold.first + 1) == -1
      end, folds)
      places[win] = { view = vim.fn.winsaveview(), open = open }
    end)
  end
  return function()
    for win, place in pairs(places) do
      api.nvim_win_call(win, function()
        for _, fold in ipairs(place.open) do
          pcall(vim.cmd.foldopen, { range = { fold.first + 1 } })
        end
        -- Never into the footer, where Enter would take a choice.
        place.view.lnum = math.min(place.view.lnum, M.end_row() + 1)
        vim.fn.winrestview(place.view)
      end)
    end
  end
end

---Folds belong to a window, so a new one needs them all.
---@param win integer
function M.refold(win)
  api.nvim_win_call(win, function()
    vim.wo[win][0].foldmethod = 'manual'
    for _, fold in ipairs(folds) do
      if vim.fn.foldlevel(fold.first + 1) == 0 then
        vim.cmd.fold({ range = { fold.first + 1, fold.last + 1 } })
      end
    end
  end)
end

return M
