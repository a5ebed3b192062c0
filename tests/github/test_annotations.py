"""Annotations as workflow commands."""

import io

from agentdiff_action.github.runner import Log


def lines_of(*annotations):
    stream = io.BytesIO()
    log = Log(secret="", stream=stream)
    for level, message, place in annotations:
        log.annotate(level, message, **place)
    return stream.getvalue().decode().splitlines()


def test_a_path_and_a_message_cannot_end_their_command():
    place = {"file": "a,line=1::b%0A\n.py", "line": 7}
    assert lines_of(("error", "5% more\r\n::warning::x", place)) == [
        "::error file=a%2Cline=1%3A%3Ab%250A%0A.py,line=7::5%25 more%0D%0A::warning::x"
    ]


def test_past_ten_of_a_level_the_rest_are_plain_lines():
    warnings = [("warning", f"w{n}", {"file": "a.py", "line": n}) for n in range(1, 12)]
    assert lines_of(*warnings, ("error", "e", {}))[-3:] == [
        "::warning file=a.py,line=10::w10",
        "Warning: a.py:11: w11",
        "::error::e",
    ]
