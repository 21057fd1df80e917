"""Reading from the user: approvals, answers and chat messages."""
