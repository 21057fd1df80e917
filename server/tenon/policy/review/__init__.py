"""The review of a waiting edit: its verdicts, where its hunks are now, and the answer."""
