"""Every input, parsed once, for the library, the CLI and the Action alike."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentdiff_action.settings.comparing import ActionSettings, Settings
else:

    def __getattr__(name: str) -> object:
        """Import the settings on first use: plain recording runs without pydantic installed."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.comparing"), name)


__all__ = ["ActionSettings", "Settings"]
