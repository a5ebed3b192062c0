"""Inputs as text → settings, or an error that names the input, the fault and the fix."""

import subprocess
import sys
from typing import get_args

import pytest
from support import save

from agentdiff_action.errors import SettingError
from agentdiff_action.model.formats import FormatName
from agentdiff_action.readers.formats import FORMATS
from agentdiff_action.settings import ActionSettings

LONG_FORM = {
    "fail-on": "error, over-budget, regression, growth, spike",
    "watch": "cost, bad-runs",
    "tolerance": "5%",
}


def parse(typed):
    return ActionSettings.parse({"agent-a": "a", "agent-b": "b", **typed})


@pytest.mark.parametrize("own", [{}, {"watch": "tokens"}, {"tolerance": "0%"}])
def test_recommended_is_its_long_form_and_keeps_what_was_given(own):
    empty = {"watch": "", "tolerance": " "}
    assert parse(empty | {"fail-on": "Recommended"} | own).rules == parse(LONG_FORM | own).rules


def test_recommended_goes_with_other_gates():
    gates = parse({"fail-on": "unpaired, recommended, error"}).fail_on
    assert gates == ("unpaired", "error", "over-budget", "regression", "growth", "spike")


@pytest.mark.parametrize(
    ("name", "text", "hint"),
    [
        ("fail-on", "recommended, never", "never alone"),
        ("fail-on", ",", "use recommended, any of error"),
        ("format", "langchain", "'langgraph'"),
        ("comment", "sometimes", "always, on-failure or never"),
        ("comment-key", "k" * 201, "at most 200"),
        ("job-summary", "ture", "true or false"),
        ("pr-number", "#7", "such as 12"),
        ("workers", "1.5", "whole number"),
        ("template", "gone.j2", "cannot be opened"),
        ("agents", "a: x\na: y", "line 2: 'a' is given twice"),
        ("agents", "a: x\nb: [y, z]", "line 2: b must be a piece of text"),
        ("agents", "a: x", "only one"),
        ("cases", "- &loop [*loop]", "not valid YAML"),
        ("cases", "- name: x\n  agent-a: a\n  agent-b:", "line 3: agent-b must be a piece of text"),
        ("prices", "? [a]\n: b", "not valid YAML"),
    ],
)
def test_an_error_names_its_input_and_the_fix(name, text, hint):
    with pytest.raises(SettingError, match=f"^{name}: ") as raised:
        parse({name: text})
    assert raised.value.setting == name
    assert hint in str(raised.value)


def test_every_wrong_input_is_reported_at_once():
    with pytest.raises(SettingError, match=r"^watch: 'x' .*; workers: 'y' "):
        parse({"workers": "y", "watch": "x"})


def test_the_token_is_in_no_message_and_no_repr():
    assert "s3cret" not in repr(parse({"github-token": "s3cret"}))
    with pytest.raises(SettingError) as raised:
        parse({"github-token": "s3cret s3cret"})
    assert "s3cret" not in str(raised.value)
    assert raised.value.__context__ is None


def test_files_are_found_under_the_working_directory():
    save("sub/prices.yml", "007: {input: 1, output: 2, cache_write: 3}")
    save("sub/comment.j2", "\ufeffHello")
    typed = {"working-directory": "sub", "prices": "prices.yml", "template": "comment.j2"}
    settings = parse(typed)
    rates = settings.prices["007"]
    assert (rates.cached, rates.cache_write_1h, settings.template.source) == (1, 3, "Hello")


@pytest.mark.parametrize(
    ("given", "labels"),
    [({}, "main PR"), ({"label-a": "A"}, "A PR"), ({"label-b": "main"}, "A main")],
)
def test_default_labels_replace_only_those_that_were_not_given(given, labels):
    assert " ".join(parse(given).with_default_labels("main", "PR").labels.values()) == labels


def test_format_takes_the_name_of_every_reader():
    assert set(get_args(FormatName)) == {known.name for known in FORMATS}


def test_the_settings_import_no_reader_and_no_heavy_library():
    script = "import sys, agentdiff_action.settings.recording; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"agentdiff_action.readers", "jinja2", "pydantic", "yaml"} & set(imported)
