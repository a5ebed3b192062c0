"""Every input, parsed once, for the library, the CLI and the Action alike."""

from agentdiff_action.settings.inputs import ActionSettings, Settings, parse_input

__all__ = ["ActionSettings", "Settings", "parse_input"]
