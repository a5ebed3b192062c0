"""A certificate authority whose key is only ever in this process's memory."""

# mypy: disable-error-code="import-not-found"

from typing import Any

from mitmproxy import certs, version
from mitmproxy.addons.tlsconfig import TlsConfig

_KEY_BITS = 2048


class TemporaryAuthority(TlsConfig):  # type: ignore[misc]
    """mitmproxy's TLS set-up, which would otherwise keep its authority in a folder."""

    name = "tlsconfig"

    def __init__(self) -> None:
        key, certificate = certs.create_ca("agentdiff-action", "agentdiff-action record", _KEY_BITS)
        authority = certs.Cert(certificate)
        revocations = {} if version.VERSION.startswith("11.") else {"default_crl": b""}
        self.certstore = certs.CertStore(key, authority, None, dhparams=None, **revocations)
        self.pem: str = authority.to_pem().decode()

    def configure(self, updated: Any) -> None:
        """Keep the store that was made in memory."""
