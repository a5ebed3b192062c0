"""File → Runs. `read` is the way in."""

from agentdiff_action.readers.read import read_object

__all__ = ["read_object"]
