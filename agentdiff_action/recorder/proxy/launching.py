"""Starts and stops the proxy's process, and tells the user what it could not record."""

import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agentdiff_action.errors import SettingError
from agentdiff_action.recorder.proxy.installation import proxy_python
from agentdiff_action.recorder.proxy.model_hosts import model_hosts
from agentdiff_action.recorder.proxy.server.control import Configuration, Ready, Summary, as_line
from agentdiff_action.recorder.proxy.trust import write_bundles
from agentdiff_action.recorder.proxy.variables import own_exemptions, own_proxies, proxy_variables

_STOP_SECONDS = 3
_MAX_NAMED_HOSTS = 8
_KEY_LOG_VARIABLES = ("SSLKEYLOGFILE", "MITMPROXY_SSLKEYLOGFILE")


@contextmanager
def proxying(
    environment: Mapping[str, str], hosts: Sequence[str], say: Callable[[str], None]
) -> Iterator[dict[str, str]]:
    """Run the proxy, and yield the variables that send the command through it.

    `environment` must already name the recorder. Raises `SettingError`.
    """
    configuration = Configuration(
        recorder=environment["AGENTDIFF_RECORDER"],
        waits_for_answers=environment.get("AGENTDIFF_ANSWERS") == "1",
        password=secrets.token_hex(16),
        model_hosts=model_hosts(environment, hosts),
        own_proxies=own_proxies(environment),
        exemptions=own_exemptions(environment),
        trusted_folder=os.path.abspath(environment.get("SSL_CERT_DIR") or "/etc/ssl/certs"),
    )
    server = _start(proxy_python(say))
    ready = _configure(server, configuration)
    try:
        url = f"http://agentdiff:{configuration.password}@127.0.0.1:{ready.port}"
        routing = proxy_variables(environment, url, configuration.model_hosts)
        yield routing | write_bundles(environment, ready)
    finally:
        summary = _stop(server)
        shutil.rmtree(ready.folder, ignore_errors=True)  # in case the server was killed
    for line in _describe(summary):
        say(line)


def _start(python: Path) -> subprocess.Popen[bytes]:
    """Start the server in its own session, so that it can clean up after our group is killed."""
    return subprocess.Popen(
        [python, "-E", "-s", "-m", "server"],
        cwd=Path(__file__).parent,
        env={name: value for name, value in os.environ.items() if name not in _KEY_LOG_VARIABLES},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def _configure(server: subprocess.Popen[bytes], configuration: Configuration) -> Ready:
    assert server.stdin is not None
    assert server.stdout is not None
    with suppress(BrokenPipeError):
        server.stdin.write(as_line(configuration))
        server.stdin.flush()
    if line := server.stdout.readline():
        return Ready(**json.loads(line))
    _stop(server)
    raise SettingError(
        "the proxy did not start; see its error above. To install it afresh, delete the folder "
        "agentdiff-action in XDG_CACHE_HOME or ~/.cache."
    )


def _stop(server: subprocess.Popen[bytes]) -> Summary | None:
    """Close the server's input, which ends it. Return None if it had ended before."""
    try:
        output, _ = server.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        output, _ = server.communicate()
    return Summary(**json.loads(output)) if output.endswith(b"\n") else None


def _describe(summary: Summary | None) -> Iterator[str]:
    if summary is None:
        yield "Warning: the proxy ended before the command did, so calls through it failed."
        return
    if summary.untrusted_hosts:
        yield (
            f"Warning: the proxy could not verify the certificate of "
            f"{_listed(summary.untrusted_hosts)}, so those calls failed. "
            "Name a private authority in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS."
        )
    if summary.refusing_hosts:
        yield (
            f"Warning: a client of {_listed(summary.refusing_hosts)} did not accept the proxy's "
            "certificate. Make it trust the file that SSL_CERT_FILE names."
        )
    if summary.unread_hosts:
        yield (
            f"Note: the proxy passed on traffic to {_listed(summary.unread_hosts)} without reading "
            "it. If a model is served there, name that host with --proxy-host."
        )


def _listed(hosts: Sequence[str]) -> str:
    named = ", ".join(hosts[:_MAX_NAMED_HOSTS])
    more = len(hosts) - _MAX_NAMED_HOSTS
    return f"{named} and {more} more" if more > 0 else named
