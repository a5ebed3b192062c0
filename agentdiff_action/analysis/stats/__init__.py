"""Statistical tests on plain numbers."""
