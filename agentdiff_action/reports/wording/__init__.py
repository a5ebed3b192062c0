"""Facts as sentences. Each kind of fact is worded in one place."""
