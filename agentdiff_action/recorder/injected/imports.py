"""Attaches each tap and runner when its library is imported, and not before."""

from __future__ import annotations

import atexit
import sys

from .channel import CHANNEL
from .patching import RECORDER_PACKAGE, quietly
from .scope import follow_assignments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# The function that is given a module once that has been imported.
_ATTACHERS = {
    "httpx": "taps.httpx_tap.attach",
    "httpx2": "taps.httpx_tap.attach",
    "httpcore": "taps.httpx_tap.attach_to_core",
    "httpcore2": "taps.httpx_tap.attach_to_core",
    "aiohttp": "taps.aiohttp_tap.attach",
    "urllib3": "taps.urllib3_tap.attach",  # requests and botocore send through it
    "http.client": "taps.http_client_tap.attach",
    "websockets.uri": "taps.websocket_tap.attach_to_websockets",
    "websocket._core": "taps.websocket_tap.attach_to_websocket_client",
    "subprocess": "taps.subprocess_tap.attach",
    "threading": "injected.inheritance.attach_to_threads",
    "concurrent.futures.thread": "injected.inheritance.attach_to_thread_pools",
    "concurrent.futures.process": "injected.inheritance.attach_to_process_executors",
    "multiprocessing.pool": "injected.inheritance.attach_to_process_pools",
    "multiprocessing.spawn": "injected.inheritance.attach_to_multiprocessing",
    # Not by PYTEST_PLUGINS, which would crash a pytest that is given another PYTHONPATH.
    "_pytest.config": "runners.pytest_runner.attach",
    "unittest.case": "runners.unittest_runner.attach",
    "inspect_ai": "runners.inspect_runner.attach",
    "pydantic_evals.dataset": "runners.pydantic_evals_runner.attach",
}


def install() -> None:
    is_installed = any(isinstance(finder, _Finder) for finder in sys.meta_path)
    if not CHANNEL.address or is_installed:
        return
    follow_assignments()
    atexit.register(_tell_of_uncaught_error)
    already_imported = [name for name in _ATTACHERS if name in sys.modules]  # by a .pth file
    sys.meta_path.insert(0, _Finder())
    for name in already_imported:
        _attach(name)


@quietly
def _tell_of_uncaught_error() -> None:
    """Python keeps it in `sys`, so no `excepthook` is needed, which the agent could notice."""
    if error := getattr(sys, "last_value", None):
        from .reporting import crash_of

        if crash := crash_of(error):
            CHANNEL.tell("uncaught", **crash)


@quietly
def _attach(name: str) -> None:
    module, _, function = _ATTACHERS[name].rpartition(".")
    attacher = getattr(__import__(f"{RECORDER_PACKAGE}.{module}", fromlist=[function]), function)
    attacher(sys.modules[name])


class _Finder:
    """Lets the other finders find a library, and taps it once it has been imported."""

    def __init__(self) -> None:
        self._finding: set[str] = set()  # so as to pass when the search comes round to us

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _ATTACHERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next((spec for spec in specs if spec is not None), None)
        finally:
            self._finding.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _attach(self._spec.name)
