"""One adapter for each test runner, which names cases and reports how each test ended."""
