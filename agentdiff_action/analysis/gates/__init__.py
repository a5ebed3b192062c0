"""The `fail-on` conditions, one file each."""
