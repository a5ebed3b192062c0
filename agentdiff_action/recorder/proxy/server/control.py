"""What `record` and the proxy's process tell each other: lines of JSON on its input and output.

The process ends when its input closes, as it does however `record` ends.
"""

import json
from dataclasses import asdict, dataclass


@dataclass(frozen=True, kw_only=True)
class Configuration:
    recorder: str  # the value of AGENTDIFF_RECORDER
    waits_for_answers: bool
    password: str  # that only the command is given
    model_hosts: list[str]  # glob patterns for `host:port`
    own_proxies: dict[str, str]  # the user's, by the scheme that each is for
    exemptions: list[str]  # the entries of the user's NO_PROXY
    trusted_folder: str  # of certificate authorities, as OpenSSL lays them out


@dataclass(frozen=True, kw_only=True)
class Ready:
    port: int
    authority: str  # its certificate, in PEM
    public_roots: str  # the path of certifi's file
    folder: str  # for files that must not outlive the proxy
    upstream_bundle: str  # where to write the authorities that the proxy is to trust


@dataclass(frozen=True, kw_only=True)
class Summary:
    unread_hosts: list[str]  # no model hosts, so their traffic was only passed on
    untrusted_hosts: list[str]  # whose certificates could not be verified
    refusing_hosts: list[str]  # whose clients did not accept our certificate


def as_line(message: Configuration | Ready | Summary) -> bytes:
    return json.dumps(asdict(message)).encode() + b"\n"
