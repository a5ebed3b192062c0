"""The proxy's process. It imports mitmproxy and the standard library, and no other part of ours."""
