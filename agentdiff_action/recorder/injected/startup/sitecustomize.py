"""Python imports this as it starts, since `record` puts this folder first on PYTHONPATH.

Any Python that the command starts will read it, however old, so the syntax here stays plain.
"""

import os
import sys

_here = os.path.dirname(__file__)

try:
    # The product's folder under a name of its own: the agent may use another copy as a library.
    _package = sys.modules["_agentdiff"] = type(sys)("_agentdiff")
    _package.__path__ = [os.path.normpath(os.path.join(_here, "..", "..", ".."))]
    __import__("_agentdiff.recorder.injected.imports", fromlist=["install"]).install()
except Exception:  # a Python that is too old for the taps runs untapped
    pass

# Step aside, for the agent's own import path and for the `sitecustomize` that this one hid.
sys.path[:] = [entry for entry in sys.path if entry != _here]
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")  # where there is none, `site` expects the ImportError
