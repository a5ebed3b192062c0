"""The ways that a call to GitHub can fail. A caller adds what only it knows: what it was after."""

import re

_ABOUT_PERMISSION = re.compile(
    r"not accessible by|permission|required scope|write access|admin rights|^forbidden$",
    re.IGNORECASE,
)


class GitHubError(Exception):
    """A call that did not work. The message gives the cause and what to do."""


class OutageError(GitHubError):
    """No usable answer came. A write may or may not have happened."""


class UnexpectedReplyError(OutageError):
    def __init__(self) -> None:
        super().__init__(
            "the reply was not what GitHub's API sends; check GITHUB_API_URL and any proxy."
        )


class RateLimitError(GitHubError):
    def __init__(self) -> None:
        super().__init__("GitHub's rate limit lasts too long to wait for; run the job again later.")


class DelayedWriteError(RateLimitError):
    """A write met a rate limit and did not happen. The wait is over, so it may be tried again."""


class RefusedError(GitHubError):
    """GitHub answered that this may not be done, or that there is no such thing."""

    def __init__(self, status: int, reason: str) -> None:
        self.status = status
        self.reason = reason  # in GitHub's words
        if status == 401:
            message = "the token was not accepted (401); check that `github-token` has not expired."
        elif status == 423 or self.mentions("archived"):
            message = "the repository is archived, and takes no changes."
        else:
            message = f"GitHub refused it ({status}): {reason or 'it gave no reason'}"
        super().__init__(message)

    @property
    def is_about_permission(self) -> bool:
        """Whether the token lacks a permission.

        A 403 can also mean single sign-on, an IP allow list, a block or a lock.
        """
        return self.status == 403 and _ABOUT_PERMISSION.search(self.reason) is not None

    def mentions(self, word: str) -> bool:
        return re.search(rf"\b{re.escape(word)}\b", self.reason, re.IGNORECASE) is not None
