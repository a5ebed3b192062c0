"""Which of two agents runs the same tasks more efficiently, is the difference real, and why?

These names are the whole public interface. The modules beneath are free to change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentdiff_action.benchmark import BenchmarkCase, BenchmarkReport, run_benchmark
    from agentdiff_action.recorder.record_block import record

__all__ = ["BenchmarkCase", "BenchmarkReport", "record", "run_benchmark"]
__version__ = "1.0.0"


def __getattr__(name: str) -> Any:
    """Import a public name on first use, since the record action installs few dependencies."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "recorder.record_block" if name == "record" else "benchmark"
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
