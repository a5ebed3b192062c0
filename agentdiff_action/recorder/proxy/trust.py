"""Files of certificate authorities, for the proxy and the command. No trust store is changed."""

import re
import ssl
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentdiff_action.recorder.proxy.server.control import Ready

# Clients that are given one of these trust that file alone, so it must hold the public roots too.
_REPLACING = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE")
_EXTENDING = ("NODE_EXTRA_CA_CERTS", "DENO_CERT", "CODEX_CA_CERTIFICATE")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def write_bundles(environment: Mapping[str, str], proxy: Ready) -> dict[str, str]:
    """Write the files, and return the variables that make the command trust the proxy as well.

    The proxy itself gets every authority that some client of the command would have trusted.
    """
    given = {
        name: _certificates_in([environment[name]])
        for name in (*_REPLACING, *_EXTENDING)
        if environment.get(name)
    }
    system_bundle = ssl.get_default_verify_paths().openssl_cafile
    trusted = _certificates_in([system_bundle, proxy.public_roots]).union(*given.values())
    _write(Path(proxy.upstream_bundle), trusted)

    variables = {}
    for name in (*_REPLACING, *_EXTENDING):
        already_trusted = given.get(name, trusted if name in _REPLACING else set())
        bundle = Path(proxy.folder, f"{name.lower()}.pem")
        _write(bundle, already_trusted | {proxy.authority.strip().encode()})
        variables[name] = str(bundle)
    return variables


def _certificates_in(paths: Iterable[str]) -> set[bytes]:
    """Return the certificates alone: a user's file may hold a private key as well."""
    certificates = set()
    for path in paths:
        try:
            certificates.update(_CERTIFICATE.findall(Path(path).read_bytes()))
        except OSError:
            continue  # a file that cannot be read gives a client no trust either
    return certificates


def _write(path: Path, certificates: set[bytes]) -> None:
    path.write_bytes(b"\n".join(sorted(certificates)) + b"\n")
