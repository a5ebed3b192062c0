"""Finds where in the repository each request's instructions and tools come from.

It runs in `record`'s own process. The texts stay in memory: a run keeps paths, lines and sizes.
"""

from agentdiff_action.recorder.locations.locator import Locator

__all__ = ["Locator"]
