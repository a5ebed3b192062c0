"""What a report is given besides the comparison itself."""

from msgspec import Struct


class Origin(Struct, frozen=True, kw_only=True):
    """The run that a report comes from."""

    title: str = ""
    commit: str = ""
    run_url: str = ""
    repository_url: str = ""  # where locations link to; without it they are plain text


class Destination(Struct, frozen=True, kw_only=True):
    """Where a comment's Markdown goes."""

    budget_bytes: int
    full: bool  # with the chart, longer diffs and every remark
    rest_is_in: str  # where to find what does not fit
