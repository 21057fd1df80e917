"""What the names in source code refer to, as far as syntax trees show. No language server is needed."""
