"""Values and interfaces that every other layer shares."""
