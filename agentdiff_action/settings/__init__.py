"""Every input, parsed once, for the library, the CLI and the Action alike."""

from agentdiff_action.settings.comparing import ActionSettings, Settings

__all__ = ["ActionSettings", "Settings"]
