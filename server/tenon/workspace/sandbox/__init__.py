"""Runs a command where it can harm nothing but the workspace, so that it needs no approval."""
