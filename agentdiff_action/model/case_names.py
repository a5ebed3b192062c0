"""Stand-ins for the free text that test runners paste into a test's name.

A prompt, an address or an expected answer is not a name, and must not reach a report or a stored
run. The recorder loads this module into the agent's process, so it uses the standard library
alone and runs on Python 3.9.
"""

import hashlib
import re

_PLAIN = re.compile(r"[A-Za-z0-9_.+:/-]{0,32}")
_LONG_NUMBER = re.compile(r"(?:[^A-Za-z0-9]*\d){7,}[^A-Za-z0-9]*")  # a phone or an account
_STAND_IN = re.compile(r"text-[0-9a-f]{8}")
_WITH_PARAMETERS = re.compile(r"(.*?::.*?\[)(.*)(\].*)", re.DOTALL)


def is_free_text(value: str) -> bool:
    """Return False for a short token, such as `refund`, `0.5` or `openai/gpt-4o`."""
    return not _PLAIN.fullmatch(value) or "//" in value or bool(_LONG_NUMBER.fullmatch(value))


def stand_in(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return f"text-{digest[:8]}"


def stand_in_key(case: str) -> str:
    """Return a key that a name with a stand-in shares with the name that it replaced.

    A stand-in is made from all the text in a node id's brackets, or else from the test's whole
    function name, so a name that was stored before there were stand-ins gives the same one.
    """
    if parts := _WITH_PARAMETERS.fullmatch(case):
        before, generated, after = parts.groups()
    else:
        before, _, generated = case.rpartition("::")
        after = ""
    found = _STAND_IN.search(generated)
    return before + (found[0] if found else stand_in(generated)) + after
