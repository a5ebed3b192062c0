"""A run file that does not parse is refused for the right reason."""

import pytest

from agentdiff_action import runfile
from agentdiff_action.errors import TraceError
from agentdiff_action.model.run import MEASURING_RULES, Run

TEXT = runfile.encode([Run(case=c, format="har", measuring_rules=MEASURING_RULES) for c in "ab"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        (TEXT.replace("}\n]}", "},\n]}"), "trailing comma on line 3"),
        (TEXT.replace("\n]}", "\n],}"), "trailing comma on line 4"),
        (TEXT.replace("},\n", ",},\n"), "trailing comma on line 2"),
        (TEXT.replace("},\n", "},\n<<<<<<< SECRET\n"), "damaged on line 3"),
        (TEXT.rstrip() + ",\n", "damaged on line 4"),
        (TEXT[:-10], "cut short"),
        (TEXT.partition(",\n")[0] + ",\n", "cut short"),
    ],
)
def test_the_refusal_names_the_cause(edited, reason, newline):
    with pytest.raises(TraceError, match=reason) as raised:
        runfile.decode(edited.replace("\n", newline).encode())
    assert "SECRET" not in str(raised.value)
