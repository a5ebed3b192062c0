"""GitHub's API, with time-outs, bounded waits, and a token that stays with its origin."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from pydantic import AliasPath, BaseModel, Field, ValidationError
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from agentdiff_action.github.api_errors import (
    DelayedWriteError,
    GitHubError,
    OutageError,
    RateLimitError,
    RefusedError,
    UnexpectedReplyError,
)

Model = TypeVar("Model", bound=BaseModel)

_log = logging.getLogger(__name__)

_JSON = "application/vnd.github+json"
# All that we use is the same in both. Every server knows the first until it is retired, and None
# takes the server's default. An unknown version gets a 400, and a retired one a 410.
_API_VERSIONS = ("2022-11-28", "2026-03-10", None)
_TIMEOUT_SECONDS = (5, 12)  # to connect and to read; GitHub itself gives up after 10
_MAX_WAIT_SECONDS = 90  # for rate limits, over the whole run
_MAX_SENDS = 6  # of one request, through redirects, versions and rate limits
_MAX_PAGES = 300
_SECONDS_BETWEEN_WRITES = 1
# A write whose reply was lost may have worked, so only reads are repeated. `other` is a TLS error.
_RETRY = Retry(
    total=2,
    other=0,
    backoff_factor=0.5,
    allowed_methods=("GET",),
    status_forcelist=(500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)


class Client:
    def __init__(
        self,
        api_url: str,
        graphql_url: str,
        repository: str,
        token: str,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.api_url = api_url.rstrip("/")
        self.repository_url = f"{self.api_url}/repos/{repository}"
        self.graphql_url = graphql_url if _same_origin(graphql_url, api_url) else None
        self.sleep = sleep
        self.max_wait_seconds = _MAX_WAIT_SECONDS
        self._token = token
        self._versions = list(_API_VERSIONS)  # those that the server has not rejected
        self._waited_seconds = 0.0
        self._has_written = False
        self._session = requests.Session()
        self._session.auth = self._authorise  # a plain header would lose to an entry in .netrc
        self._session.headers["User-Agent"] = "agentdiff-action"
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        if self.graphql_url:  # our one query only reads
            retry_queries = _RETRY.new(allowed_methods=("POST",))
            self._session.mount(self.graphql_url, HTTPAdapter(max_retries=retry_queries))

    def get(self, path: str, model: type[Model]) -> Model:
        """Read one object. `path` is relative to the repository."""
        return parse(model, self.request("GET", f"{self.repository_url}/{path}".rstrip("/")))

    def pages(self, path: str, model: type[Model]) -> Iterator[Model]:
        """Yield every item of a list. Only `Link` says that there is more: Gitea ignores paging."""
        url = f"{self.repository_url}/{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(_MAX_PAGES):
            response = self.request("GET", url)
            items = _json(response)
            if not isinstance(items, list):
                raise UnexpectedReplyError
            yield from (_validated(model, item) for item in items)
            if "next" not in response.links:
                return
            url = urljoin(url, response.links["next"]["url"])
        raise GitHubError(f"a list went on for over {_MAX_PAGES} pages; check GITHUB_API_URL.")

    def write(self, method: str, path: str, payload: object = None) -> requests.Response:
        """Send a write that depends on what was just read.

        After a rate limit it raises `DelayedWriteError`, so that the caller reads again.
        """
        if self._has_written:  # GitHub asks for this, to keep clear of its secondary limits
            self.sleep(_SECONDS_BETWEEN_WRITES)
        self._has_written = True
        return self.request(
            method, f"{self.repository_url}/{path}", payload, resend_after_wait=False
        )

    def request(
        self,
        method: str,
        url: str,
        payload: object = None,
        *,
        accept: str = _JSON,
        resend_after_wait: bool = True,
    ) -> requests.Response:
        limited = 0
        for _ in range(_MAX_SENDS):
            response = self._send(method, url, payload, accept)
            if response.is_redirect:  # by hand, since requests would turn a POST into a GET
                url = urljoin(url, response.headers["Location"])
            elif (seconds := _seconds_to_wait(response, limited)) is not None:
                limited += 1
                self._wait(seconds)
                if not resend_after_wait:
                    raise DelayedWriteError
            elif response.status_code in (400, 410) and len(self._versions) > 1:
                del self._versions[0]
            elif response.ok:
                del self._versions[1:]
                return response
            else:
                raise _status_error(response)
        raise RateLimitError() if limited else GitHubError("the API redirects in a loop.")

    def _send(self, method: str, url: str, payload: object, accept: str) -> requests.Response:
        if not self._token:
            raise GitHubError("`github-token` is empty; leave it out to use the job's token.")
        if not self.api_url:
            raise GitHubError("GITHUB_API_URL is not set; the runner normally sets it.")
        if not _same_origin(url, self.api_url):
            raise GitHubError("the API pointed to another host, and the token stays with its own.")
        headers = {"Accept": accept}
        if version := self._versions[0]:
            headers["X-GitHub-Api-Version"] = version
        try:
            response = self._session.request(
                method,
                url,
                json=payload,
                headers=headers,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        except OSError as error:
            _log.debug("%s %s: %s", method, url, type(error).__name__)
            raise _connection_error(error) from None
        seconds = response.elapsed.total_seconds()
        _log.debug("%s %s: %d in %.2f s", method, url, response.status_code, seconds)
        return response

    def _wait(self, seconds: float) -> None:
        self._waited_seconds += seconds
        if self._waited_seconds > self.max_wait_seconds:
            raise RateLimitError
        _log.debug("Waiting %.0f s for the rate limit", seconds)
        self.sleep(seconds)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def nested(*path: str) -> Any:
    """Declare an optional field that is nested in GitHub's JSON."""
    return Field(None, validation_alias=AliasPath(*path))


def parse(model: type[Model], response: requests.Response) -> Model:
    return _validated(model, _json(response))


def _json(response: requests.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _validated(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError:
        raise UnexpectedReplyError from None


def _same_origin(url: str, other: str) -> bool:
    with suppress(ValueError):
        return urlsplit(url.lower())[:2] == urlsplit(other.lower())[:2]
    return False


def _message(response: requests.Response) -> str:
    reply = _json(response)
    return str(reply.get("message", ""))[:1000] if isinstance(reply, dict) else ""


def _seconds_to_wait(response: requests.Response, earlier_waits: int) -> float | None:
    """Return the wait that GitHub's documented rules ask for, or None if this is no rate limit."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if (
        headers.get("x-ratelimit-remaining") == "0"
        and headers.get("x-ratelimit-reset", "").isdecimal()
    ):
        return max(0, float(headers["x-ratelimit-reset"]) - time.time()) + 1
    if response.status_code == 429 or "secondary rate" in _message(response).lower():
        return 60.0 * 2.0**earlier_waits
    return None


def _status_error(response: requests.Response) -> GitHubError:
    status = response.status_code
    if status >= 500:
        return OutageError(f"GitHub is having trouble ({status}); run the job again later.")
    return RefusedError(status, _message(response))


def _connection_error(error: OSError) -> GitHubError:
    if isinstance(error, requests.exceptions.SSLError):
        return GitHubError(
            "the server's TLS certificate is not trusted; for a private authority, "
            "set REQUESTS_CA_BUNDLE to a file in the workspace."
        )
    if isinstance(error, requests.RequestException):
        return OutageError(
            f"GitHub could not be reached or did not answer in time ({type(error).__name__}); "
            "run the job again later."
        )
    return GitHubError(
        "REQUESTS_CA_BUNDLE names a file that is not there; keep it in the workspace."
    )
