"""The default branch's runs, kept on a branch of their own, and the replies that go with them."""


class HistoryError(Exception):
    """The history cannot be read or written. The message gives the cause and what to do."""
