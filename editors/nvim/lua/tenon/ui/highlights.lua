-- The highlight groups, which a colour scheme or the user may override.
local autocmds = require('tenon.core.autocmds')

local GROUPS = {
  TenonUser = { link = 'Title' },
  TenonTool = { link = 'Function' },
  TenonDim = { link = 'Comment' },
  TenonCode = { link = 'String' },
  TenonQuestion = { link = 'Title' },
  TenonChoice = { link = 'Special' },
  TenonWarning = { link = 'DiagnosticWarn' },
  TenonError = { link = 'DiagnosticError' },
  TenonFold = {},
  TenonAdded = { link = 'DiffAdd' },
  TenonRemoved = { link = 'DiffDelete' },
  -- Colour alone does not tell removed lines from code in every scheme.
  TenonStruck = { strikethrough = true, cterm = { strikethrough = true } },
  TenonHunk = { link = 'Title' },
  TenonHunkHint = { link = 'Comment' },
  TenonHunkWarning = { link = 'WarningMsg' },
  TenonSuggestion = { link = 'ComplHint' },
  TenonNextEdit = { link = 'DiagnosticVirtualTextInfo' },
}

local function define()
  for name, look in pairs(GROUPS) do
    vim.api.nvim_set_hl(0, name, vim.tbl_extend('error', look, { default = true }))
  end
end

define()
autocmds.group('highlights')('ColorScheme', define)
