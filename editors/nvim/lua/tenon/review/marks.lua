-- Draws hunks over a buffer without changing its text.
local syntax = require('tenon.ui.syntax')
local virtual_lines = require('tenon.ui.virtual_lines')

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.review')
local MOST_ABOVE = 2000 -- lines that are read for the colours of a hunk
local TOUCHED = 'Your typing touches this hunk. If you accept it, Tenon has to redo the edit.'

---Breaks only between the items.
---@param rows tenon.VirtualLine[] Added to.
---@param items string[]
---@param gap string
---@param highlight string
---@param width integer
---@param title? string
local function flow(rows, items, gap, highlight, width, title)
  local row, used = { title and { title, 'TenonHunk' } }, title and #title or 0
  for _, item in ipairs(items) do
    local cells = api.nvim_strwidth(item)
    if used > 0 and used + #gap + cells > width then
      table.insert(rows, row)
      row, used = {}, 0
    end
    table.insert(row, { (used > 0 and gap or '') .. item, highlight })
    used = used + (used > 0 and #gap or 0) + cells
  end
  table.insert(rows, row)
end

---@param hunk tenon.Hunk
---@param hints tenon.Hints
---@param width integer
---@return tenon.VirtualLine[]
local function heading(hunk, hints, width)
  local review, rows = hunk.file.review, {}
  local title = ('Tenon %d/%d%s'):format(hunk.number, #review.hunks, hunk.file.note or '')
  flow(rows, hunk.verdict and { hunk.verdict } or hints.choices, '  ', 'TenonHunkHint', width, title)
  if #review.files > 1 and hints.files and hunk == hunk.file.hunks[1] and not hunk.verdict then
    flow(rows, hints.files, '  ', 'TenonHunkHint', width)
  end
  if hunk.verdict ~= 'rejected' then
    for _, warning in ipairs(vim.list_extend({ hunk.touched and TOUCHED or nil }, review.approval.warnings)) do
      flow(rows, vim.split(warning, '%s+'), ' ', 'TenonHunkWarning', width)
    end
  end
  return rows
end

---Neovim cannot scroll through more virtual lines than a window holds, so the rest are named instead.
---@param hunk tenon.Hunk
---@param hints tenon.Hints
---@param width integer
---@param most integer Rows.
---@param buf integer
---@return tenon.VirtualLine[]
local function added_rows(hunk, hints, width, most, buf)
  local tabstop, filetype = vim.bo[buf].tabstop, vim.bo[buf].filetype
  local key = table.concat({ width, most, tabstop, filetype, hints.rest }, ' ')
  if not hunk.drawn or hunk.drawn.key ~= key then
    local above = hunk.row <= MOST_ABOVE and api.nvim_buf_get_lines(buf, 0, hunk.row, false) or nil
    local rows, spans = {}, syntax.of(vim.list_slice(hunk.added, 1, most + 1), filetype, above)
    for index, line in ipairs(hunk.added) do
      local fitting = line:sub(1, 4 * width * (most + 1))
      vim.list_extend(rows, virtual_lines.added(fitting, spans[index] or {}, width, tabstop))
      if #rows > most then
        rows = vim.list_slice(rows, 1, most - 1)
        flow(
          rows,
          { ('… %d lines in all'):format(#hunk.added), hints.rest },
          '  ',
          'TenonHunkWarning',
          width
        )
        break
      end
    end
    hunk.drawn = { key = key, rows = rows }
  end
  return hunk.drawn.rows
end

---@param buf integer
function M.clear(buf)
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
end

---@param buf integer
---@param hunks tenon.Hunk[]
---@param hints tenon.Hints
function M.draw(buf, hunks, hints)
  M.clear(buf)
  local width, height = virtual_lines.window_size(buf)
  local count, on_top = api.nvim_buf_line_count(buf), 0
  ---@param row integer
  ---@param above boolean
  ---@param rows tenon.VirtualLine[]
  local function put(row, above, rows)
    api.nvim_buf_set_extmark(buf, namespace, row, 0, { virt_lines = rows, virt_lines_above = above })
    on_top = on_top + (above and row == 0 and #rows or 0)
  end
  for _, hunk in ipairs(hunks) do
    local head, added = heading(hunk, hints, width), {}
    if hunk.verdict ~= 'rejected' then
      added = added_rows(hunk, hints, width, math.max(height - #head - 4, 3), buf)
    end
    hunk.height = #head + hunk.after - hunk.row + #added
    if hunk.after > hunk.row then
      put(hunk.row, true, head)
      put(hunk.after - 1, false, added)
      if hunk.verdict ~= 'rejected' then
        local span = { end_row = hunk.after, hl_group = 'TenonRemoved', hl_eol = true, strict = false }
        api.nvim_buf_set_extmark(buf, namespace, hunk.row, 0, span)
        span.hl_group, span.hl_eol = 'TenonStruck', false
        api.nvim_buf_set_extmark(buf, namespace, hunk.row, 0, span)
      end
    else
      put(math.min(hunk.row, count - 1), hunk.row < count, vim.list_extend(head, added))
    end
  end
  if on_top > 0 then
    virtual_lines.reveal_top(buf, on_top)
  end
end

return M
