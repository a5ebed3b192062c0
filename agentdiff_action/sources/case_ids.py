"""The parts of a recorded test's name, as each test runner spells it."""

import re
from typing import NamedTuple

from agentdiff_action.model.case_names import is_free_text, stand_in, stand_in_key

_WITH_PARAMETERS = re.compile(r"(.*?::.*?)\[(.*)\]((?: \(\w+\))?)", re.DOTALL)
_DOTTED = re.compile(r"([\w.]+)\.(\w+)\.([\w-]+)")
# The `parameterized` and `ddt` packages put a test's values after its name and an index.
_WITH_VALUES_IN_NAME = re.compile(r"(.*::test\w*?_\d+_)(\w*_\w*|\w{33,})")
_STAND_IN = re.compile(r"text-[0-9a-f]{8}")
_MIN_DIGITS_OF_AN_ACCOUNT = 7


class CaseId(NamedTuple):
    """A missing part is empty. `function` and `parameters` are keys, and not for showing."""

    folder: str = ""
    file: str = ""  # or the module, the Inspect task or the dataset
    group: str = ""  # the classes or suites around it
    function: str = ""
    parameters: str = ""


def parse_case_id(name: str) -> CaseId:
    """Split `evals/test_a.py::Class::test[x]`, `a.test.ts::suite > test` or `evals.a.Class.test`.

    Free text gives the same key as its stand-in.
    """
    parameters = ""
    if parts := _WITH_PARAMETERS.fullmatch(name):
        name, parameters = parts[1] + parts[3], stand_in_key(f"::[{parts[2]}]")
    elif parts := _DOTTED.fullmatch(name):
        name = f"{parts[1].replace('.', '/')}::{parts[2]}::{parts[3]}"
    path, separator, rest = name.partition("::")
    if not separator:
        return CaseId(function=name)
    folder, _, file = path.rpartition("/")
    *groups, function = re.split("::| > ", rest)
    return CaseId(folder, file, "::".join(groups), stand_in_key(function), parameters)


def without_free_text(name: str) -> str:
    """Return a name that was stored before there were stand-ins, with one for its free text.

    Such a name does not tell a chosen id from a pasted value, so this errs towards hiding.
    """
    if _STAND_IN.search(name):
        return name
    if parts := _WITH_PARAMETERS.fullmatch(name):
        test, parameters, suffix = parts.groups()
        has_long_number = sum(map(str.isdigit, parameters)) >= _MIN_DIGITS_OF_AN_ACCOUNT
        if is_free_text(parameters) or has_long_number:
            return f"{test}[{stand_in(parameters)}]{suffix}"
    elif parts := _WITH_VALUES_IN_NAME.fullmatch(name):
        return parts[1] + stand_in(name.rpartition("::")[2])
    return name
