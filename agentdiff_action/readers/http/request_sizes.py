"""How large each part of a request is. The sizes only share out the input that was reported."""

import json
import re
from collections import Counter

from msgspec import Struct

from agentdiff_action.model.run import RequestSizes

# An image is billed at about a thousand tokens, whatever its bytes.
_MEDIA_CHARS = 4000
_MEDIA = re.compile(
    r'"(?:(?:data|bytes|file_data)":"[\w+/=-]{256,}|data:[^",]{1,99};base64,[^"]*)"'
)
_SIGNATURE = re.compile(r'"(?:signature|thoughtSignature|thought_signature)":"[\w+/=-]{64,}"')
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


def chars(value: object) -> int:
    """Return the length of a value's JSON, but for base64, which a model is not sent as text."""
    source = _ENCODER.encode(value) if value else ""
    media = 0
    if '"data' in source or 'bytes":' in source or '"file_data"' in source:
        source, media = _MEDIA.subn("", source)
    if 'ignature":' in source:
        source = _SIGNATURE.sub("", source)
    return len(source) + media * _MEDIA_CHARS


class HistorySizes(Struct, frozen=True, kw_only=True):
    """The sizes of a conversation's turns, which a server may store and put before new ones."""

    system_chars: int = 0
    model_chars: int = 0
    user_chars: int = 0
    result_chars: dict[str, int] = {}  # by the tool's name

    def __add__(self, other: "HistorySizes") -> "HistorySizes":
        return HistorySizes(
            system_chars=self.system_chars + other.system_chars,
            model_chars=self.model_chars + other.model_chars,
            user_chars=self.user_chars + other.user_chars,
            result_chars=dict(Counter(self.result_chars) + Counter(other.result_chars)),
        )

    def sent_with(self, instructions_chars: int, tool_definitions_chars: int) -> RequestSizes:
        """Return the sizes of a request that sends this history."""
        return RequestSizes(
            instructions_chars=instructions_chars + self.system_chars,
            tool_definitions_chars=tool_definitions_chars,
            tool_results_chars=self.result_chars,
            replies_chars=self.model_chars,
            other_chars=self.user_chars,
        )
