"""What the model is told: the prompt, rules, environment details and compaction."""
