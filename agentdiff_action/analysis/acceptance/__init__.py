"""Accepting a result with a label, and telling whether a later commit is worse than that."""
