"""Each format knows its own marks, and `format` settles what they leave open."""

import gzip
import json

import pytest
from support import ROOT, TRACES, chat, figures, read, save
from support.agent_logs import reply

from agentdiff_action import runfile
from agentdiff_action.errors import TraceError
from agentdiff_action.readers.format import ReadOptions
from agentdiff_action.readers.read import read_file, read_object

ANTHROPIC = TRACES / "retry/anthropic-messages.json"
AMBIGUOUS = [
    {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "a"}]},
    {"type": "function_call", "call_id": "2", "name": "b"},
]


@pytest.mark.parametrize("folder", [TRACES, ROOT.parent / "shared/traces"], ids=["ours", "wider"])
def test_no_two_formats_claim_one_file(folder):
    if not folder.is_dir():
        pytest.skip("the wider collection of traces is not beside this checkout")
    claimed_twice = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        try:
            read_file(path)
        except TraceError as error:
            if "has the marks of" in str(error):
                claimed_twice.append(f"{path} {error}")
    assert claimed_twice == []


def test_a_file_that_two_formats_claim_names_both_and_the_input():
    assert read(AMBIGUOUS)["error"].endswith(
        "has the marks of `anthropic` and `openai-responses`; "
        "name the right one in the `format` input"
    )
    (run,) = read_object(AMBIGUOUS, ReadOptions(format="openai-responses"))
    assert run.format == "openai-responses"


def test_claude_codes_system_lines_are_no_langchain_messages():
    log = [{"type": "system", "subtype": "informational", "content": "Hook ran"}, reply("m", 1)]
    assert figures(log, "format") == ("claude-code",)


def test_the_wrong_format_is_refused_with_the_likely_one():
    with pytest.raises(TraceError, match="not in the format `crewai`, and looks like `anthropic`"):
        read_file(ANTHROPIC, ReadOptions(format="crewai"))
    with pytest.raises(TraceError, match="not in the format `openai-responses`, and looks like"):
        read_file(ANTHROPIC, ReadOptions(format="openai-responses"))


def test_a_named_dialect_reads_a_chat_that_lacks_its_marks():
    (run,) = read_object(chat(), ReadOptions(format="anthropic"))
    assert (run.format, run.model_calls) == ("anthropic", 1)


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: json.dumps(dict(reversed(json.loads(text).items())), indent=4).encode(),
    ],
    ids=["plain", "bom", "utf-16", "gzip", "reformatted"],
)
class TestRunFiles:
    runs = (*read_file(ANTHROPIC), *read_object(chat("a", "b!", latency_ms=5)))

    def test_it_reads_as_it_was_written_whatever_format_is_named(self, saved):
        path = save("runs.json", saved(runfile.encode(self.runs)))
        assert read_file(path) == read_file(path, ReadOptions(format="crewai")) == list(self.runs)

    def test_a_cut_one_is_refused(self, saved):
        assert "cut short" in read(saved(runfile.encode(self.runs))[:-40])["error"]


def test_a_parsed_run_file_is_read():
    runs = read_file(ANTHROPIC)
    assert read_object(json.loads(runfile.encode(runs))) == runs


def test_a_newer_record_is_refused_by_its_version():
    assert figures(chat(agentdiff_record=1), "model_calls") == (1,)
    assert "as version 2, which is newer" in read(chat(agentdiff_record=2))["error"]
