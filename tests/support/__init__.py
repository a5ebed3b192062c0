"""Small made-up traces, and the product's front ends as the tests call them."""

import io
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import cmarkgfm
from click.testing import CliRunner
from cmarkgfm.cmark import Options

from agentdiff_action import BenchmarkCase, action, run_benchmark
from agentdiff_action.cli import commands

ROOT = Path(__file__).parents[2]
TRACES = ROOT / "tests" / "traces"
EXAMPLE = TRACES / "example"
EPOCH_MS = 1_780_000_000_000


def chat(*tools, tokens=100, **top):
    """A run with a turn for each tool and a closing answer. `name!` is a call that fails."""
    messages = [{"role": "user", "content": "Do it."}]
    for number, tool in enumerate(tools):
        name, arguments = tool if isinstance(tool, tuple) else (tool, {"n": number})
        function = {"name": name.removesuffix("!"), "arguments": json.dumps(arguments)}
        result = "Error: no" if name.endswith("!") else "ok"
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": result},
        ]
    messages.append({"role": "assistant", "content": "Done."})
    return {"messages": messages, "usage": {"total_tokens": tokens}, **top}


def span(span_id, parent, start_ms, end_ms, attributes=(), **fields):
    return {
        "trace_id": "t",
        "span_id": span_id,
        "parent_span_id": parent,
        "name": str(span_id),
        "start_time": (EPOCH_MS + start_ms) * 10**6,
        "end_time": (EPOCH_MS + end_ms) * 10**6,
        "attributes": dict(attributes),
        **fields,
    }


def model(sent=10, received=5, **more):
    usage = {"gen_ai.usage.input_tokens": sent, "gen_ai.usage.output_tokens": received}
    return {"gen_ai.operation.name": "chat", **usage, **more}


def tool(name, **more):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **more}


AGENT = {"gen_ai.operation.name": "invoke_agent"}
ERROR = {"code": "ERROR"}


def recording(name):
    return json.loads((TRACES / name).read_bytes())


def load(path):
    text, values, position = path.read_text(encoding="utf-8").strip(), [], 0
    while position < len(text):
        value, end = json.JSONDecoder().raw_decode(text, position)
        values.append(value)
        position = len(text) - len(text[end:].lstrip())
    return values[0] if len(values) == 1 else values


def save(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_suite(cases):
    """`{name: (a, b)}` into the folders `a` and `b`. A list is repeated runs; None is no file."""
    for name, sides in cases.items():
        for folder, runs in zip("ab", sides, strict=True):
            if isinstance(runs, list):
                for number, run in enumerate(runs):
                    save(f"{folder}/{name}/{number}.json", run)
            elif runs is not None:
                save(f"{folder}/{name}.json", runs)


def cli(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def compare(*arguments):
    """The JSON report."""
    result = cli("compare", *arguments, "--output", "json")
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def full_comment(*arguments):
    result = cli("compare", *arguments, "--report-dir", "out")
    assert result.exit_code in (0, 1), result.stderr
    return Path("out/report.md").read_text(encoding="utf-8")


def read(trace):
    """What `inspect --json` says of a file, or of content saved to one."""
    path = trace if isinstance(trace, Path) else save("trace.json", trace)
    return json.loads(cli("inspect", "--json", path).stdout)


def figures(trace, *keys):
    found = read(trace)
    assert "error" not in found, found
    return tuple(found[key] for key in keys)


def outcome(a, b, **options):
    return run_benchmark([BenchmarkCase("case", a, b)], **options).outcomes[0]


def run_action(github, inputs=(), event=None, *, as_process=False, **variables):
    """Run the Action as the runner would, with the current folder as the workspace.

    `as_process` starts `entrypoint.py`, for what depends on the process's own state. Otherwise it
    runs in this process, which is ten times as fast, and its pauses take no time.
    """
    files = Path("..", "runner").resolve()
    event = (
        {"pull_request": {"number": 7, "head": {"sha": github.head}}} if event is None else event
    )
    given = {"agent-a": "a", "agent-b": "b", "github-token": github.token, **dict(inputs)}
    environment = {
        "PATH": os.environ["PATH"],
        **github.environment,
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(save(files / "event.json", event)),
        "GITHUB_OUTPUT": str(save(files / "output", "")),
        "GITHUB_STEP_SUMMARY": str(save(files / "summary", "")),
        "GITHUB_WORKSPACE": str(Path.cwd()),
        **{f"INPUT_{name.upper()}": value for name, value in given.items()},
        **variables,
    }
    if as_process:
        command = [sys.executable, "-I", ROOT / "entrypoint.py"]
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        assert done.stderr == ""
        status, log = done.returncode, done.stdout
    else:
        stdout = io.BytesIO()
        status = action.main(environment, stdout, sleep=lambda _: None)
        log = stdout.getvalue().decode()
    lines = (files / "output").read_text().splitlines()
    return SimpleNamespace(
        status=status,
        log=log,
        warnings=re.findall("^::warning::(.*)", log, re.MULTILINE),
        errors=re.findall("^::error::(.*)", log, re.MULTILINE),
        outputs=dict(line.split("=", 1) for line in lines),
        summary=(files / "summary").read_text(encoding="utf-8"),
    )


class Rendered(HTMLParser):
    """Markdown as GitHub's own parser sees it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.tables, self.prose, self.open = [], [], "", []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.open.append(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "td" in self.open or "th" in self.open:
            self.tables[-1][-1][-1] += data
        if "code" not in self.open:  # where GitHub looks for mentions and references
            self.prose += data
