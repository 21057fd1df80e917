"""The language servers that Tenon starts itself, where no editor serves a language."""
