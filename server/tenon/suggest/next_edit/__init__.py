"""The edit that is likely to come next: a repeat of the user's own, or a model's."""
