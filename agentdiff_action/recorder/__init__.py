"""`record`: the context manager, the command, the taps and the test runners."""
