-- Connects every layer to the server. plugin/tenon.lua loads this just before the server first starts.
require('tenon.requests')
require('tenon.commands') -- It brings the panel and the review, since a code action can start a task before :Tenon.
require('tenon.suggest').setup()
require('tenon.next_edit').setup()
