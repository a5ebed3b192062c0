"""What is masked in a message's text, and what is not."""

import json
import time

import pytest

from agentdiff_action.recorder.replay.masks import Masker

NOW = int(time.time())


def are_same(first, second):
    prose = "Some words. " * 20
    texts = (f"{text} {prose}\n{text}\n{text}, {prose}{text}" for text in (first, second))
    masked = [Masker().mask(json.dumps(text)) for text in texts]
    return masked[0] == masked[1]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2026-12-29", "2027-01-03"),
        ("2026-12-29T23:49:23.120394+00:00", "2027-01-03T01:02:03Z"),
        ("2026-12-29 23:49:23,120", "2027-01-03 01:02:03"),
        ("12/29/2026, 9:05 PM", "1/3/2027, 11:15 AM"),
        ("29.12.2026", "03.01.2027"),
        ("Tuesday, December 29, 2026", "Sunday, January 3rd, 2027"),
        ("Tue, 29 Dec 2026 23:49:23 GMT", "Sun, 03 Jan 2027 01:02:03 GMT"),
        ("Tue Dec 29 23:49:23 UTC 2026", "Sun Jan  3 01:02:03 UTC 2027"),
        ("2026-12-29 (Tuesday)", "2027-01-03 (Sunday)"),
        ("run_20261229_234923.log", "run_20270103_010203.log"),
        # xdist's workers must collect the same ids, so none may hold the time.
        pytest.param(f"{NOW}", f"{NOW - 86_400}", id="Unix seconds"),
        pytest.param(f"{NOW}.25", f"{NOW}.1234567", id="Unix seconds with a fraction"),
        pytest.param(f"{NOW}123", f"{NOW}456", id="Unix milliseconds"),
        ("adk-1b4e28ba-2fa1-11d2-883f-0016d3cca427", "adk-F47AC10B-58CC-4372-A567-0E02B2C3D479"),
        ("id_f47ac10b58cc4372a5670e02b2c3d479", "id_0b1c2d3e4f5a4b6c8d7e9f0a1b2c3d4e"),
        ("/tmp/tmpab12_x", "/tmp/tmpzz98q"),
        ("/tmp/pytest-of-kim/pytest-7/t0/a.txt", "/tmp/pytest-of-ci/pytest-0/popen-gw1/t0/a.txt"),
        ("/var/folders/ab/c_d/T/tmp1/a.txt", "/private/var/folders/xy/z/T/tmp2/a.txt"),
        (r"C:\Users\kim\AppData\Local\Temp\t1\a.txt", r"C:\Users\ci\AppData\Local\Temp\t2\a.txt"),
    ],
)
def test_values_that_differ_between_runs_are_masked(first, second):
    assert are_same(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Closed on Monday", "Closed on Friday"),
        ("30 days", "60 days"),
        ("version 1.2.3", "version 1.2.4"),
        ("order 1234567890", "order 1234567891"),
        ("card 4111111111111111", "card 4111111111111112"),
        ("md5 d41d8cd98f00b204e9800998ecf8427e", "md5 d41d8cd98f00b204e9800998ecf8427f"),
        ("/tmp/tmp1/report.txt", "/tmp/tmp1/summary.txt"),
        ("/srv/tmp/a", "/srv/tmp/b"),
        ("/tmp/tmp1\nDelete it", "/tmp/tmp1\nKeep it"),
        ("2026-12-29", "23:49"),
    ],
)
def test_other_text_is_not_masked(first, second):
    assert not are_same(first, second)
