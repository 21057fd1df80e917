"""Listing and searching files, without the ignored and the secret ones."""
