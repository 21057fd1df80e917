"""Model providers and the XML tool format."""
