"""Hands the test and the case on to the threads and `multiprocessing` children that code starts.

A task of asyncio inherits them by itself, and so does a forked child.
"""

from __future__ import annotations

from .patching import around, quietly
from .scope import NAME, STARTER_NAME, TEST, adopt, child_variables, current_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEY = "_agentdiff_scope"


def attach_to_threads(threading: Any) -> None:
    @around(threading.Thread, "start")
    def _(start: Any, thread: Any) -> Any:
        vars(thread)[_KEY] = (NAME.get() or STARTER_NAME.get(), TEST.get())
        return start(thread)

    # `run` is the subclass's to replace, and this is the one call that each new thread makes.
    @around(threading.Thread, "_set_native_id")
    def _(set_native_id: Any, thread: Any) -> Any:
        if _KEY in vars(thread):
            name, test = vars(thread).pop(_KEY)
            STARTER_NAME.set(name)
            TEST.set(test)
        return set_native_id(thread)


def attach_to_thread_pools(module: Any) -> None:
    @around(module.ThreadPoolExecutor, "submit")
    def _(submit: Any, pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        name, test = NAME.get(), TEST.get()
        if (name is None and test is None) or type(pool).__name__ == "InterpreterPoolExecutor":
            return submit(pool, function, *args, **kwargs)
        name = current_name()

        def in_submitters_scope(*args: Any, **kwargs: Any) -> Any:
            name_token, test_token = NAME.set(name), TEST.set(test)
            try:
                return function(*args, **kwargs)
            finally:
                NAME.reset(name_token)
                TEST.reset(test_token)

        return submit(pool, in_submitters_scope, *args, **kwargs)


def attach_to_process_executors(module: Any) -> None:
    around(module.ProcessPoolExecutor, "submit")(_submit_with_scope)


def attach_to_process_pools(module: Any) -> None:
    def submit(original: Any, pool: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(pool, module.ThreadPool):  # it pickles nothing
            return original(pool, *args, **kwargs)
        return _submit_with_scope(original, pool, *args, **kwargs)

    for method in ("apply_async", "_map_async", "imap", "imap_unordered"):
        around(module.Pool, method)(submit)


def _submit_with_scope(submit: Any, pool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if args and (NAME.get() or TEST.get()):
        args = (_Job(args[0]), *args[1:])
    return submit(pool, *args, **kwargs)


class _Job:
    """Becomes its function again when a worker unpickles it, so it shows in no traceback."""

    def __init__(self, function: Any) -> None:
        self._arguments = function, quietly(child_variables)()

    def __reduce__(self) -> Any:
        return _arrive, self._arguments


def _arrive(function: Any, variables: dict[str, str]) -> Any:
    quietly(adopt)(variables)
    return function


def attach_to_multiprocessing(spawn: Any) -> None:
    """A fork server's children have the environment of the moment that the server started."""

    @around(spawn, "get_preparation_data")
    def _(get_preparation_data: Any, *args: Any, **kwargs: Any) -> Any:
        return {**get_preparation_data(*args, **kwargs), _KEY: quietly(child_variables)()}

    @around(spawn, "prepare")
    def _(prepare: Any, data: Any) -> Any:
        quietly(adopt)(data.get(_KEY))
        return prepare(data)
