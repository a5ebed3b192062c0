"""`record --proxy`: one more tap, for programs that no tap can be loaded into.

`server/` runs on mitmproxy, in a process and a Python environment of its own.
"""

from agentdiff_action.recorder.proxy.launching import proxying

__all__ = ["proxying"]
