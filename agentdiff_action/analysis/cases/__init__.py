"""One case at a time: each side's figures, who wins, and why."""
