-- The subcommand for each of the `fixes` that an error may come with.
return {
  choose_model = { name = 'model', argument = '', description = 'chooses a model' },
  choose_provider = { name = 'setup', argument = '', description = 'chooses a service' },
  set_key = { name = 'setup', argument = 'key', description = 'sets the API key' },
  open_settings = { name = 'setup', argument = 'settings', description = 'opens the settings' },
  show_log = { name = 'setup', argument = 'log', description = 'opens the log' },
  new_task = { name = 'new', argument = '', description = 'starts afresh' },
}
