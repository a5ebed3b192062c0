"""The file that keeps one recording's replies: gzipped JSON, under a format version.

Stored files outlive a release, so a new field needs a default, and any change to how a digest is
made needs a new version.
"""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from agentdiff_action.errors import TraceError
from agentdiff_action.model.run import Amount, Count, Run

FORMAT_VERSION = 1
MAX_BYTES = 512 * 2**20  # of the JSON

_OPENING = re.compile(rb'\s*\{\s*"agentdiff_replies"\s*:\s*(\d{1,9})\b')

# A stored file must not be able to set any other variable, or to add a line to a reply's head.
KEY_VARIABLE = r"^[A-Z][A-Z0-9_]{0,80}(_API_?KEY|_AUTH_TOKEN|_BEDROCK|_ACCESS_KEY(_ID)?)\Z"
_KeyVariable = Annotated[str, Meta(pattern=KEY_VARIABLE)]
_HeaderName = Annotated[str, Meta(pattern=r"^(content-type|x-[a-z0-9-]{1,80})\Z")]
_HeaderValue = Annotated[str, Meta(pattern=r"^[ -~]{0,500}\Z")]


class Fingerprint(Struct, frozen=True, kw_only=True, gc=False):
    """Digests of a request and of its parts. Message text is masked, but in the exact ones."""

    exact: str
    masked: str
    address: str
    reply_form: str  # equal if a reply to one can be read as a reply to the other
    settings: str  # the address, the model and the parameters that affect the reply
    instructions: str
    exact_instructions: str
    opening: str  # the first message after the instructions
    exact_opening: str
    last_reply: str  # the model's latest turn, which marks a place in a conversation
    depth: Count  # how many turns of the model's it holds
    # How much of its opening an earlier request had, and the rest. None is for all but the rest,
    # including the turns that the provider holds.
    repeated_chars: Count | None
    new_chars: Count
    # Up to its last cache breakpoint, and how much of that no earlier request had marked.
    marked_chars: Count = 0
    newly_marked_chars: Count = 0


class StoredReply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    status: Annotated[int, Meta(ge=200, le=499)]
    headers: dict[_HeaderName, _HeaderValue] = {}
    text: str = ""
    binary: bytes = b""  # a body that is not UTF-8

    @property
    def body(self) -> bytes:
        return self.binary or self.text.encode()

    def __repr__(self) -> str:
        return f"StoredReply(status={self.status})"  # the body must reach no traceback


class StoredCall(Struct, frozen=True, kw_only=True, omit_defaults=True):
    request: Fingerprint
    start_ms: Amount | None = None  # as in its step
    reply: StoredReply | None = None  # None for a call to the command's own gateway
    is_poll: bool = False  # it may be asked any number of times


class RunId(Struct, frozen=True, kw_only=True):
    """Tells a run from the others of its case."""

    start_ms: Amount | None
    tokens: Count | None

    @classmethod
    def of(cls, run: Run) -> "RunId":
        return cls(start_ms=run.steps[0].start_ms if run.steps else None, tokens=run.tokens)


class StoredCase(Struct, frozen=True, kw_only=True):
    """Every call that one case made in one execution, in the order of their start."""

    runs: tuple[RunId, ...]
    calls: tuple[StoredCall, ...]


class ReplySet(Struct, frozen=True, kw_only=True):
    """The replies of one execution of the command."""

    agentdiff_replies: Literal[1]
    started_ms: Amount
    repeat: Count  # the first of a recording is 1
    key_variables: tuple[_KeyVariable, ...]  # the names of those that were set
    cases: dict[str, StoredCase]


def digest_of(texts: Iterable[str]) -> str:
    """Return the digest that a fingerprint holds of these texts."""
    data = "\n".join(texts).encode(errors="surrogatepass")
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def encode(replies: ReplySet) -> bytes:
    """Return the file's bytes. Raises `TraceError` if `decode` would refuse them as too large."""
    data = msgspec.json.encode(replies)
    _refuse_too_large(data)
    return gzip.compress(data, compresslevel=6, mtime=0)


def decode(packed: bytes) -> ReplySet:
    """Return the file's replies. Raises `TraceError`, worded to follow the file's name."""
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        data = unpacker.decompress(packed, MAX_BYTES + 1)
        _refuse_too_large(data)
        opening = _OPENING.match(data)
        if opening and int(opening[1]) > FORMAT_VERSION:
            raise TraceError(
                f"is of version {int(opening[1])}, which is newer than this release reads "
                f"({FORMAT_VERSION}); upgrade agentdiff-action"
            )
        if unpacker.eof:  # only then has the checksum been checked
            return msgspec.json.decode(data, type=ReplySet)
    except (zlib.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass  # its message can quote a reply
    raise TraceError("is damaged or cut short; record the baseline again")


def _refuse_too_large(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise TraceError(f"holds over {MAX_BYTES >> 20} MB of replies; record fewer cases at once")
