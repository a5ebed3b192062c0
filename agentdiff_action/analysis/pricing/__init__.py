"""What each run costs."""
