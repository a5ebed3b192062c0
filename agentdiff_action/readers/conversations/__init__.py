"""The core of every format that is a list of messages."""
