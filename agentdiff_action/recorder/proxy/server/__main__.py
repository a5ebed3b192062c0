"""Runs mitmproxy with our addons until standard input closes."""

# mypy: disable-error-code="import-not-found"

import asyncio
import json
import logging
import os
import signal
import sys
import tempfile
import threading
from contextlib import suppress

import certifi
from mitmproxy import master, options
from mitmproxy.addons.next_layer import NextLayer
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.proxy import server

from .authority import TemporaryAuthority
from .control import Configuration, Ready, Summary, as_line
from .gateway import Gateway
from .tap import Tap
from .uplink import Uplink

_START_SECONDS = 30
_IDLE_SECONDS = 24 * 3600  # how long to wait for a model is for the client to say


class _Started:
    """A mitmproxy addon whose event is set when the port is open."""

    def __init__(self) -> None:
        self.event = asyncio.Event()

    def running(self) -> None:
        self.event.set()


async def _serve(configuration: Configuration, folder: str) -> Summary:
    uplink = Uplink(configuration.recorder)
    gateway = Gateway(configuration, uplink)
    tap = Tap(gateway, uplink, waits_for_answers=configuration.waits_for_answers)
    listener, authority, started = Proxyserver(), TemporaryAuthority(), _Started()
    bundle = os.path.join(folder, "upstream.pem")

    proxy = master.Master(options.Options())
    proxy.addons.add(listener, authority, gateway, tap, NextLayer(), started)
    proxy.options.update(
        mode=["regular@127.0.0.1:0"],
        connection_strategy="lazy",  # a call that `record` answers opens no connection
        upstream_cert=False,
        websocket=False,  # its frames are passed on as they are
        ssl_verify_upstream_trusted_ca=bundle,
        ssl_verify_upstream_trusted_confdir=configuration.trusted_folder,
    )
    if "tcp_timeout" in proxy.options:
        proxy.options.update(tcp_timeout=_IDLE_SECONDS)
    else:  # before mitmproxy 12
        server.TCP_TIMEOUT = _IDLE_SECONDS

    def stop_when_input_closes() -> None:
        os.read(sys.stdin.fileno(), 1)
        proxy.shutdown()

    threading.Thread(target=stop_when_input_closes, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: proxy.shutdown())
    running = asyncio.create_task(proxy.run())
    await asyncio.wait_for(started.event.wait(), _START_SECONDS)
    ready = Ready(
        port=listener.listen_addrs()[0][1],
        authority=authority.pem,
        public_roots=certifi.where(),
        folder=folder,
        upstream_bundle=bundle,
    )
    _tell(ready)
    await running
    return gateway.finish()


def _tell(message: Ready | Summary) -> None:
    with suppress(OSError):  # `record` was killed
        os.write(sys.stdout.fileno(), as_line(message))


def main() -> None:
    logging.disable()  # mitmproxy's messages can quote a request
    line = sys.stdin.buffer.readline()
    if line:
        with tempfile.TemporaryDirectory(prefix="agentdiff-proxy-") as folder:
            _tell(asyncio.run(_serve(Configuration(**json.loads(line)), folder)))


if __name__ == "__main__":
    main()
