-- The open reviews, of proposed edits and of tasks' results, as the server last sent them.
-- It keeps the verdicts and finds the hunks.
local M = {}

---@class tenon.Hunk As in docs/reference/protocol.md, with these fields besides.
---@field [string] any
---@field file tenon.ReviewFile
---@field height? integer The rows that it takes on the screen.

---@class tenon.ReviewFile
---@field [string] any
---@field hunks tenon.Hunk[]
---@field review tenon.Review
---@field real_path string With links followed.

---@class tenon.Review
---@field [string] any
---@field files tenon.ReviewFile[]
---@field hunks tenon.Hunk[] Those of all its files.
---@field drawn table<integer, { key: table, rows: tenon.VirtualLine[] }> Each hunk's virtual lines, by its id.

---@type tenon.Review[] Oldest first.
M.reviews = {}
---@type table<string, true> The tasks whose review the user has gone into, until the turn or that review ends.
M.entered = {}

---@param path string
---@return string
function M.real_path(path)
  return vim.fs.normalize(vim.fn.resolve(path), { expand_env = false })
end

---@param id? string An approval's.
---@return tenon.Review? review, integer index Where it is, or would go.
function M.find(id)
  for index, review in ipairs(M.reviews) do
    if review.id == id then
      return review, index
    end
  end
  return nil, #M.reviews + 1
end

---@param kind 'proposal'|'result'
---@param task_id? string By default any task.
---@return tenon.Review?
function M.find_kind(kind, task_id)
  return vim.iter(M.reviews):find(function(review)
    return review.kind == kind and (not task_id or review.taskId == task_id)
  end)
end

---@param hunk tenon.Hunk
---@return boolean is_result Whether the hunk is in its file already, and not only proposed.
function M.is_result(hunk)
  return hunk.file.review.kind == 'result'
end

---@param review_id string
---@param hunk_id integer
---@return tenon.Hunk?
function M.find_hunk(review_id, hunk_id)
  local review = M.find(review_id)
  return review and vim.iter(review.hunks):find(function(hunk)
    return hunk.id == hunk_id
  end)
end

---@param review tenon.Review From `tenon/review`.
function M.update(review)
  local known, index = M.find(review.id)
  review.drawn = known and known.drawn or {}
  review.hunks = {}
  for _, file in ipairs(review.files) do
    file.review = review
    file.real_path = M.real_path(vim.uri_to_fname(file.uri))
    for _, hunk in ipairs(file.hunks) do
      hunk.file = file
      table.insert(review.hunks, hunk)
    end
  end
  if review.status == 'waiting' then
    M.reviews[index] = review
  elseif known then
    table.remove(M.reviews, index)
  end
end

---@param hunks tenon.Hunk[]
---@return tenon.Hunk[]
function M.undecided(hunks)
  return vim.tbl_filter(function(hunk)
    return not hunk.verdict
  end, hunks)
end

return M
