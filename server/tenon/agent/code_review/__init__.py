"""`/review`: a model judges a diff, in a context of its own."""
