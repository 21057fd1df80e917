"""What users bring from other agents: rules, commands, skills and subagents."""
