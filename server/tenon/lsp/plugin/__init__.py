"""An editor that has a Tenon plugin."""
