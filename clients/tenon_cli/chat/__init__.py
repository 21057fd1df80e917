"""The chat: an input line that stays below the conversation, or plain lines where nothing can be redrawn."""
