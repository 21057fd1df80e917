"""An editor that speaks standard LSP only."""
