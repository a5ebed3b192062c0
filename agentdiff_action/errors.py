"""The two ways that input can be wrong. Each message names the cause and the fix."""

OUTSIDE_WORKSPACE = " (as an Action, only files inside the workspace can be seen)"


class SettingError(ValueError):
    """A wrong option. Nothing is scored, and the front ends exit with status 2.

    `setting` is the name of the input at fault, if there is one. It opens the message.
    """

    def __init__(self, problem: str, *, setting: str = "") -> None:
        super().__init__(f"{setting}: {problem}" if setting else problem)
        self.setting = setting


class TraceError(ValueError):
    """A trace that cannot be read. Its message never quotes the trace, which may hold secrets."""


class MissingTraceError(TraceError):
    """A trace file that does not exist."""
