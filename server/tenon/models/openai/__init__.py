"""OpenAI's Chat Completions API, and the services that copy it."""
