"""Tool calls written as XML, for models that have no native ones."""
