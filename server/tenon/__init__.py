"""Tenon, a coding agent that runs as a language server. These modules are private: see the README."""

__version__ = "0.2.0"
