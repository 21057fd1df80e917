-- Draws hunks over a buffer without changing its text.
local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('tenon.review')
local LINKS = {
  TenonAdded = 'DiffAdd',
  TenonRemoved = 'DiffDelete',
  TenonHunk = 'Title',
  TenonHunkHint = 'Comment',
  TenonHunkWarning = 'WarningMsg',
}

function M.link_highlights()
  for name, link in pairs(LINKS) do
    api.nvim_set_hl(0, name, { link = link, default = true })
  end
end

---@param buf integer
---@return integer
local function text_width(buf)
  local width = vim.o.columns
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local info = vim.fn.getwininfo(win)[1]
    width = math.min(width, info.width - info.textoff)
  end
  return math.max(width, 10)
end

---Neovim cuts virtual lines off at the window's edge, and nothing may be accepted unseen.
---@param lines string[]
---@param highlight string
---@param width integer
---@param tabstop integer
---@return string[][][]
local function wrapped(lines, highlight, width, tabstop)
  local rows = {}
  for _, line in ipairs(lines) do
    local row, used = '', 0
    for character in line:gmatch('.[\128-\191]*') do
      local shown = character == '\t' and (' '):rep(tabstop - used % tabstop) or character
      if shown:find('^%c') then
        shown = vim.fn.strtrans(shown == '\0' and '\n' or shown)
      end
      local cells = shown:byte() < 128 and #shown or api.nvim_strwidth(shown)
      if used + cells > width then
        table.insert(rows, { { row, highlight } })
        row, used = '', 0
      end
      row, used = row .. shown, used + cells
    end
    table.insert(rows, { { row .. (' '):rep(vim.o.columns - used), highlight } })
  end
  return rows
end

---@param hunk tenon.Hunk
---@param hint string
---@param width integer
---@return string[][][]
local function heading(hunk, hint, width)
  local review = hunk.file.review
  local title = ('Tenon %d/%d  '):format(hunk.number, #review.hunks)
  local rows = { { { title, 'TenonHunk' }, { hunk.verdict or hint, 'TenonHunkHint' } } }
  if hunk.verdict then
    return rows
  end
  local warnings = vim.list_slice(review.approval.warnings)
  if hunk.touched then
    table.insert(warnings, 'You changed these lines. If you accept, Tenon has to redo the edit.')
  end
  return vim.list_extend(rows, wrapped(warnings, 'TenonHunkWarning', width, 8))
end

---Lines above the first are hidden until the window is scrolled up to them.
---@param buf integer
---@param count integer
local function reveal_top(buf, count)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      if vim.fn.line('w0') == 1 then
        vim.fn.winrestview({ topfill = math.min(count, vim.fn.winheight(0) - 1) })
      end
    end)
  end
end

---@param buf integer
function M.clear(buf)
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
end

---@param buf integer
---@param hunks tenon.Hunk[]
---@param hint string
function M.draw(buf, hunks, hint)
  M.clear(buf)
  local width, count, on_top = text_width(buf), api.nvim_buf_line_count(buf), 0
  local empty = count == 1 and api.nvim_buf_get_lines(buf, 0, 1, true)[1] == ''
  ---@param row integer
  ---@param above boolean
  ---@param rows string[][][]
  local function put(row, above, rows)
    api.nvim_buf_set_extmark(buf, namespace, row, 0, { virt_lines = rows, virt_lines_above = above })
    on_top = on_top + (above and row == 0 and #rows or 0)
  end
  for _, hunk in ipairs(hunks) do
    if not hunk.drawn or hunk.drawn.width ~= width then
      hunk.drawn = { width = width, rows = wrapped(hunk.added, 'TenonAdded', width, vim.bo[buf].tabstop) }
    end
    local head, rejected = heading(hunk, hint, width), hunk.verdict == 'rejected'
    local added = rejected and {} or hunk.drawn.rows
    if hunk.after > hunk.row then
      put(hunk.row, true, head)
      put(hunk.after - 1, false, added)
      if not rejected then
        local span = { end_row = hunk.after, hl_group = 'TenonRemoved', hl_eol = true, strict = false }
        api.nvim_buf_set_extmark(buf, namespace, hunk.row, 0, span)
      end
    else
      put(math.min(hunk.row, count - 1), hunk.row < count and not empty, vim.list_extend(head, added))
    end
  end
  if on_top > 0 then
    reveal_top(buf, on_top)
  end
end

return M
