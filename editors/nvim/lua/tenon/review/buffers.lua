-- Keeps the marks and keys of every buffer in step with the waiting reviews.
local documents = require('tenon.server.documents')
local files = require('tenon.buffer.files')
local keys = require('tenon.review.keys')
local marks = require('tenon.review.marks')
local places = require('tenon.review.places')
local pending = require('tenon.review.pending')

local api = vim.api

local M = {}

---@type table<integer, boolean> The buffers that show a review.
local marked = {}
---@type table<integer, boolean> The buffers that were opened only to show a new file.
local opened = {}

---@param buf integer
---@param file tenon.ReviewFile
---@return boolean
local function shows(buf, file)
  return documents.uri(buf) == file.uri
    or vim.fs.normalize(vim.fn.resolve(api.nvim_buf_get_name(buf)), { expand_env = false }) == file.path
end

---@param buf integer
---@return tenon.Hunk[] hunks In their current places.
function M.hunks(buf)
  local hunks = {}
  if #pending.reviews == 0 or not api.nvim_buf_is_loaded(buf) or vim.bo[buf].buftype ~= '' then
    return hunks
  end
  for _, review in ipairs(pending.reviews) do
    for _, file in ipairs(review.files) do
      if shows(buf, file) then
        -- Hunks are counted in the disk's text when that is newer than a buffer with nothing unsaved.
        if not file.compared then
          file.compared = true
          pcall(files.reload_if_outdated, buf)
        end
        places.update(file, buf)
        vim.list_extend(hunks, file.hunks)
      end
    end
  end
  return hunks
end

---Without them `\r` and then `j` would replace a character, so they go wherever the user does.
---@param buf integer
function M.map_keys(buf)
  if (pending.is_entered() or keys.are_mapped()) and vim.bo[buf].buftype == '' then
    keys.map(buf, require('tenon.review'))
  end
end

---The user has turned to something else. Until now, a key may still have been meant for a turn that ended.
function M.unmap_unused_keys()
  if not pending.is_entered() and keys.are_mapped() then
    keys.unmap_all()
  end
end

---@param buf integer
function M.refresh(buf)
  local hunks = M.hunks(buf)
  if #hunks == 0 then
    return M.release(buf)
  end
  local entered = pending.entered[hunks[1].file.review.task]
  marked[buf] = true
  marks.draw(buf, hunks, entered and keys.map(buf, require('tenon.review')) or keys.COMMANDS)
end

---@param buf integer
function M.release(buf)
  if marked[buf] and api.nvim_buf_is_valid(buf) then
    marks.clear(buf)
  end
  marked[buf] = nil
end

function M.refresh_all()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    M.refresh(buf)
  end
end

---Puts the cursor on the hunk, in a window that is meant for files.
---@param hunk tenon.Hunk
function M.visit(hunk)
  pending.entered[hunk.file.review.task] = true
  local buf = documents.buffer(hunk.file.uri)
  if not buf then
    buf = vim.fn.bufadd(vim.fn.fnamemodify(hunk.file.path, ':.'))
    opened[buf] = not vim.bo[buf].buflisted and not vim.uv.fs_stat(hunk.file.path) or nil
  end
  require('tenon.ui.windows').enter(buf)
  require('tenon.chat.layout').update()
  M.refresh_all()
  api.nvim_win_set_cursor(0, { math.min(hunk.row + 1, api.nvim_buf_line_count(buf)), 0 })
  vim.cmd('normal! zvzz')
  if hunk.height and hunk.height * 2 > vim.fn.winheight(0) then
    vim.fn.winrestview({ topline = math.max(hunk.row, 1), topfill = 0 })
  end
  M.refresh(buf) -- Scrolling has hidden what is above the first line.
end

---Leaves no empty buffer behind for a new file that was rejected.
---@param review tenon.Review One that is decided.
function M.tidy(review)
  for _, file in ipairs(review.files) do
    for buf in pairs(opened) do
      if api.nvim_buf_is_loaded(buf) and shows(buf, file) then
        opened[buf] = nil
        if file.hunks[1] and file.hunks[1].verdict == 'rejected' then
          files.dismiss(buf)
        end
      end
    end
  end
end

return M
