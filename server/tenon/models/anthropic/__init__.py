"""Anthropic's Messages API."""

from tenon.core.lazy_imports import import_without

# Tenon reads the stream itself. The SDK's helpers for that load 350 modules, a third of a run's start.
import_without("anthropic", "anthropic.lib.streaming")
