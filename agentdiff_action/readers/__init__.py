"""File → Runs. `read` is the way in."""
