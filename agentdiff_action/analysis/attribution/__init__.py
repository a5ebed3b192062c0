"""Where a run's tokens go, and which causes explain a change in them."""
