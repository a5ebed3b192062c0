"""The files that describe the product stay in step with it."""

import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest
import yaml
from support import ROOT, TRACES, chat, cli, run_action, save, save_suite

from agentdiff_action.cli import commands, compare
from agentdiff_action.model.rules import GateName
from agentdiff_action.recorder.cli import record
from agentdiff_action.reports.json_schema import schema
from agentdiff_action.settings import ActionSettings, Settings


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


ACTION = yaml.safe_load(text_of("action.yml"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def check_jsonschema(*arguments):
    command = [sys.executable, "-m", "check_jsonschema", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def documented(section):
    """The second cell of each row in a section of the reference, by the name in its first."""
    body = text_of("docs/reference.md").partition(f"## {section}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"^\| `(.+?)` \| `?(.*?)`? ?\|", body, re.MULTILINE))


def test_action_yml_meets_its_schema_and_the_marketplaces_limit():
    check_jsonschema("--builtin-schema", "vendor.github-actions", ROOT / "action.yml")
    assert len(ACTION["description"]) < 125


def test_inputs_agree_in_action_yml_the_settings_the_cli_and_the_docs():
    assert list(ACTION["inputs"]) == ActionSettings.input_names() == list(documented("Inputs"))
    options = {name.removeprefix("--") for option in compare.params for name in option.opts}
    assert options == {*Settings.input_names(), "sides", "output", "comment-key"}


def test_defaults_agree_in_action_yml_the_settings_and_the_docs():
    declared = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    assert documented("Inputs") == declared | {"github-token": "the job's token"}
    sides = {"agent-a": "a", "agent-b": "b", "github-token": ""}
    assert ActionSettings.parse(declared | sides) == ActionSettings.parse(sides)


def test_record_inputs_agree_in_its_action_yml_the_cli_and_the_docs():
    inputs = yaml.safe_load(text_of("record/action.yml"))["inputs"]
    declared = {name: spec.get("default", "") for name, spec in inputs.items()}
    assert documented("Record inputs") == declared | {"github-token": "the job's token"}
    options = {name.removeprefix("--") for option in record.params for name in option.opts}
    assert options - set(inputs) == {"folder", "command", "replay"}
    assert set(inputs) - options == {"run", "path", "working-directory", "github-token"}


@pytest.mark.parametrize("gate", get_args(GateName))
def test_a_gate_is_listed_in_action_yml_the_help_and_the_docs(gate):
    assert gate in re.findall(r"[\w-]+", ACTION["inputs"]["fail-on"]["description"])
    assert re.search(rf"^  (\S+, )?{gate}\b", compare.epilog, re.MULTILINE)
    assert re.search(rf"^\| (\S+, )?`{gate}`", text_of("docs/gates.md"), re.MULTILINE)


def test_outputs_agree_in_action_yml_the_action_and_the_docs(github):
    save_suite({"x": (chat(), chat())})
    assert list(ACTION["outputs"]) == list(run_action(github).outputs)
    assert list(ACTION["outputs"]) == list(documented("Outputs"))


def test_the_release_finds_the_line_that_it_points_at_the_image():
    [line] = re.findall(r'sed -i "s\|(.+?)\|', text_of(".github/workflows/release.yml"))
    assert re.search(line, text_of("action.yml"), re.MULTILINE)


def test_the_image_pins_every_dependency():
    wanted = tomllib.loads(text_of("pyproject.toml"))["project"]["dependencies"]
    pinned = re.findall(r"^([\w-]+)==", text_of("requirements.txt"), re.MULTILINE)
    assert {re.split(r"[>\[]", name)[0].replace(".", "-") for name in wanted} <= set(pinned)


def test_new_and_stored_reports_meet_the_published_schema():
    assert json.loads(text_of("docs/report.schema.json")) == json.loads(schema()), "make schema"
    save_suite({"won": (chat(), chat("x!")), "error": (chat(), "{"), "unpaired": (None, chat())})
    cli("compare", "a", "b", "--report-dir", "out")
    stored = list(TRACES.glob("stored/report-*.json"))
    assert stored
    check_jsonschema("--schemafile", ROOT / "docs/report.schema.json", "out/report.json", *stored)


def test_the_readme_shows_the_real_comment_and_the_real_output_of_its_python():
    script = runpy.run_path(str(ROOT / "docs/refresh_readme.py"))
    assert text_of("README.md") == script["refreshed_readme"](Path.cwd()), "make readme"


def test_the_documented_templates_render():
    save_suite({"x": (chat(), chat("search"))})
    own, extending = re.findall("```jinja\n(.*?)```", text_of("docs/reference.md"), re.DOTALL)
    for source, expected in ((own, "- x: B took 2 more steps"), (extending, "Questions?")):
        options = ("--template", save("t.j2", source), "--output", "markdown")
        assert expected in cli("compare", "a", "b", *options).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            plain = re.sub("[`():,]", "", text_of(target).lower())
            headings = re.findall("^#+ (.*)", plain, re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_readme_links_every_page():
    linked = re.findall(r"^\| \[.+?\]\((.+?)\)", text_of("README.md"), re.MULTILINE)
    assert {ROOT / path for path in linked} == set(PAGES[1:])


def test_each_snippet_stands_once():
    snippets = Counter(re.findall(r"```\w+\n(.*?)```", "".join(map(text_of, PAGES)), re.DOTALL))
    assert [snippet for snippet, count in snippets.items() if count > 1] == []


def test_the_files_that_contributing_names_exist():
    paths = re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py|\.cjs)?)`", text_of("docs/contributing.md"))
    folders = (ROOT, ROOT / "agentdiff_action")
    assert paths
    assert [path for path in paths if not any((each / path).exists() for each in folders)] == []


@pytest.mark.parametrize("name", commands.commands)
def test_a_commands_help_has_an_example_and_explains_each_option(name):
    assert f"  agentdiff-action {name} " in cli(name, "--help").stdout
    options = [each for each in commands.commands[name].params if each.param_type_name == "option"]
    assert all(option.help for option in options)


def test_the_commands_in_the_help_and_the_docs_parse():
    helps = [command.help for command in (commands, *commands.commands.values())]
    text = "\n".join([*helps, *map(text_of, PAGES)])
    lines = re.findall(r"^ *agentdiff-action (\w+) (.*)", text, re.MULTILINE)
    assert {name for name, _ in lines} == set(commands.commands)
    for name, arguments in lines:  # a wrong option or a missing argument raises
        commands.commands[name].make_context(name, shlex.split(arguments, comments=True))
