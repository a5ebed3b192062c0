"""What a report is given besides the comparison itself."""

from msgspec import Struct

from agentdiff_action.reports.escaping import link_target
from agentdiff_action.reports.wording.trends import short_commit


class Origin(Struct, frozen=True, kw_only=True):
    """The run that a report comes from."""

    title: str = ""
    commit: str = ""
    run_url: str = ""
    repository_url: str = ""  # where locations link to; without it they are plain text

    @property
    def source_url(self) -> str:
        """The address of this commit's files, or "" if they cannot be linked."""
        if not self.repository_url or not short_commit(self.commit):
            return ""
        return link_target(f"{self.repository_url}/blob/{self.commit}")


class Destination(Struct, frozen=True, kw_only=True):
    """Where a comment's Markdown goes."""

    budget_bytes: int
    full: bool  # with the chart, longer diffs and every remark
    rest_is_in: str  # where to find what does not fit
