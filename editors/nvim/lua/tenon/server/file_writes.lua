-- Reports a write to a file other than the buffer's own, such as `:1,3w part.txt`. LSP's didSave misses it,
-- and the undo of a command that is running would take it for the command's.
local documents = require('tenon.server.documents')

local M = {}

function M.setup()
  vim.api.nvim_create_autocmd({ 'BufWritePost', 'FileWritePost', 'FileAppendPost' }, {
    group = vim.api.nvim_create_augroup('tenon.side_writes', {}),
    callback = function(event)
      local path = vim.fn.fnamemodify(event.match, ':p')
      if event.event ~= 'BufWritePost' or path ~= vim.api.nvim_buf_get_name(event.buf) then
        documents.notify('workspace/didCreateFiles', { files = { { uri = vim.uri_from_fname(path) } } })
      end
    end,
  })
end

return M
