"""Wraps other people's functions without showing in their errors."""

from __future__ import annotations

TYPE_CHECKING = False  # importing `typing` would cost more than all the rest
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Result = TypeVar("Result")

RECORDER_PACKAGE = __name__.rsplit(".", 2)[0]
_CO_COROUTINE = 0x80  # of `inspect`, which is slow to import


def quietly(function: Callable[..., Result]) -> Callable[..., Result | None]:
    """Make a function return None on an error, so that a fault of ours never reaches the agent."""

    def guarded(*args: Any, **kwargs: Any) -> Result | None:
        try:
            return function(*args, **kwargs)
        except Exception:
            return None

    return guarded


def around(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a function by the decorated one, which gets the original as its first argument."""
    import functools

    def replace(watcher: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        if getattr(original, "_agentdiff_tapped", False):  # httpx can be an alias of httpx2
            return

        def method(*args: Any, **kwargs: Any) -> Any:
            try:
                return watcher(original, *args, **kwargs)
            except BaseException as error:
                hide_taps_from(error)
                raise

        async def async_method(*args: Any, **kwargs: Any) -> Any:
            try:
                return await watcher(original, *args, **kwargs)
            except BaseException as error:
                hide_taps_from(error)
                raise

        # Mocking libraries look at a method's name, its signature and whether it is async.
        replacement = async_method if watcher.__code__.co_flags & _CO_COROUTINE else method
        functools.update_wrapper(replacement, original)
        vars(replacement)["_agentdiff_tapped"] = True
        setattr(owner, name, replacement)

    return replace


def hide_taps_from(error: BaseException) -> None:
    """Drop our frames from an error that is about to be raised again (Python 3.11 and later)."""
    traceback = error.__traceback__
    while traceback and str(traceback.tb_frame.f_globals.get("__name__")).startswith(
        RECORDER_PACKAGE
    ):
        traceback = traceback.tb_next
    BaseException.with_traceback(error, traceback)
