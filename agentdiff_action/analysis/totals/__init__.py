"""The whole suite: totals, spending, spikes, the trend and the ranking."""
