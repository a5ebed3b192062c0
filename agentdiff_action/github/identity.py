"""The token's owner: `/user` names a person, and only GraphQL names an App."""

from contextlib import suppress

from pydantic import BaseModel

from agentdiff_action.github.api_errors import OutageError, RefusedError
from agentdiff_action.github.client import Client, nested, parse


class UnknownAuthorError(OutageError):
    """An outage keeps us from learning whose token this is."""


class _User(BaseModel):
    login: str


class _Viewer(BaseModel):
    login: str | None = nested("data", "viewer", "login")


def our_login(client: Client) -> str | None:
    """Return the token's login, or None for an installation's token that cannot look it up."""
    outage = None
    try:
        return parse(_User, client.request("GET", f"{client.api_url}/user")).login
    except RefusedError:  # only a person's token may ask this
        pass
    except OutageError as error:
        outage = error
    try:
        if login := _viewer(client):
            return login if outage else login.removesuffix("[bot]") + "[bot]"
    except OutageError as error:
        outage = error
    if outage:
        raise UnknownAuthorError(str(outage))
    return None


def _viewer(client: Client) -> str | None:
    if client.graphql_url:
        with suppress(RefusedError):
            reply = client.request("POST", client.graphql_url, {"query": "{ viewer { login } }"})
            return parse(_Viewer, reply).login
    return None
