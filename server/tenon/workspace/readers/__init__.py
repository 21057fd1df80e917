"""Turns documents, notebooks, source files and web pages into text for the model."""
