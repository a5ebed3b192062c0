"""From requests and a repository to the locations of a comparison's causes."""

import json
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from agentdiff_action import BenchmarkCase, run_benchmark, runfile
from agentdiff_action.model.locations import Location
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.readers.http.call_log import CallLog
from agentdiff_action.recorder.hooks import Attempt
from agentdiff_action.recorder.locations import Locator

FIRST = "You are the support agent of a shop that sells kettles."
SECOND = "Check the customer's record before you answer, and say what you checked."
ADDED = "Offer a voucher whenever a parcel has been late for more than three days."
RULES = [f"Rule on {'very ' * n}late parcels: apologise, and then look them up." for n in range(30)]
LOOK_UP = "Look up a customer by name or by email address."


def commit(files):
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(text.encode())
    subprocess.run("git init -q && git add -A", shell=True, check=True)


def tool(name, description):
    return {"type": "function", "function": {"name": name, "description": description}}


def request(instructions, question="Where is my parcel?", tools=()):
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    return {"model": "gpt-4.1", "messages": messages, "tools": list(tools)}


def exchange(body, path, cached_share):
    sent = json.dumps(body).encode()
    usage = {
        "prompt_tokens": len(sent) // 4,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": int(len(sent) // 4 * cached_share)},
    }
    choice = {"message": {"role": "assistant", "content": "Soon."}, "finish_reason": "stop"}
    reply = {"model": "gpt-4.1", "choices": [choice], "usage": usage}
    return Exchange(
        url=f"https://api.openai.com{path}",
        request_body=sent,
        status=200,
        response_body=json.dumps(reply).encode(),
    )


def record(*bodies, path="/v1/chat/completions", cached_share=0):
    """Return one run of the same case for each request."""
    locator, logs = Locator(), {}
    for body in bodies:
        attempt, sent = Attempt(case="a", is_selectable=True), exchange(body, path, cached_share)
        logs[attempt] = CallLog()
        logs[attempt].add(sent)
        locator.observe(attempt, sent, is_counted=True)
    return [locator.finish(attempt, log.run("recorded")) for attempt, log in logs.items()]


def sent_lines(origin):
    return [
        (passage.path, line)
        for passage in origin.passages
        for line, chars in enumerate(passage.line_chars, passage.first_line)
        if chars
    ]


def causes(runs_a, runs_b, kind):
    for name, runs in (("a.json", runs_a), ("b.json", runs_b)):
        Path("..", name).write_text(runfile.encode(runs))
    [outcome] = run_benchmark([BenchmarkCase("a", "../a.json", "../b.json")]).outcomes
    tokens_a, tokens_b = (side.figures["tokens"] for side in outcome.scored_sides)
    assert sum(cause.tokens for cause in outcome.causes) == tokens_b - tokens_a
    return [cause for cause in outcome.causes if cause.kind == kind]


@pytest.mark.parametrize(
    ("path", "source", "lines"),
    [
        ("a.md", f"\ufeff{FIRST}\r\n\r\n{SECOND}\r\n", [1, 3]),
        ("a.j2", f"{{# note #}}\n{FIRST}\n{{% if x %}}\n{SECOND}\n{{% endif %}}\n", [2, 4]),
        ("a.yaml", f'other: 1\nrole: "{FIRST}\\n"\ngoal: >\n  {SECOND}\n', [2, 4]),
        ("a.json", json.dumps({"system": f"{FIRST}\n{SECOND}"}, indent=1), [2]),
        ("a.py", f'# it\'s\nP = dedent("""\\\n    {FIRST}\n    {SECOND}\n""")\n', [3, 4]),
        (
            "a.py",
            f'P = (\n  "{FIRST}\\n"  # why\n  {SECOND[:30]!r}\n  + "{SECOND[30:]}")',
            [2, 3, 4],
        ),
        ("a.py", f'P = f"{FIRST.replace("kettles", "{goods}")}\\n" "{SECOND}"\n', [1]),
        ("a.ts", f"// it's\nconst p = `\n{FIRST.replace('shop', '${f(`a`)}')}\n{SECOND}`;", [3, 4]),
        ("a.ts", f'const p = [\n "\\u0059{FIRST[1:]}",\n "{SECOND}",\n].join("\\n");', [2, 3]),
    ],
)
def test_instructions_are_found_however_the_source_writes_them(path, source, lines):
    commit({path: source, "other.py": "print('Nothing that the model is ever sent.')"})
    [run] = record(request(f"{FIRST}\n{SECOND}"))
    assert sent_lines(run.origins.instructions) == [(path, line) for line in lines]
    assert "customer" not in runfile.encode([run])
    assert runfile.decode(runfile.encode([run]).encode()) == [run]


def test_text_in_another_script_is_found():
    text = "あなたはケトルを売る店の担当者です。\n回答の前に顧客の記録を確認してください。"
    commit({"店/案内.txt": text})
    [run] = record(request(text))
    assert sent_lines(run.origins.instructions) == [("店/案内.txt", 1), ("店/案内.txt", 2)]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({"README.md": f"{FIRST}\n{SECOND}"}, {"a.md"}),
        ({"unused.md": f"{FIRST}\n{SECOND}\n{ADDED}"}, {"a.md"}),
        ({"tape.yaml": f"interactions:\n- body: {FIRST} {SECOND}"}, {"a.md"}),
        ({"copy.md": f"{FIRST}\n{SECOND}"}, set()),
    ],
)
def test_a_copy_is_not_taken_for_the_source(others, expected):
    commit({"a.md": f"{FIRST}\n{SECOND}", **others})
    [run] = record(request(f"{FIRST}\n{SECOND}"))
    assert {path for path, _ in sent_lines(run.origins.instructions)} == expected


@pytest.mark.parametrize("is_repository", [True, False])
def test_an_untracked_file_is_not_searched(is_repository):
    if is_repository:
        commit({"other.md": ADDED})
    Path("prompt.md").write_text(FIRST)
    [run] = record(request(FIRST))
    assert run.origins.instructions.passages == ()
    assert run.origins.instructions.unlocated_chars == len(FIRST)


@pytest.mark.parametrize(
    ("name", "files", "expected"),
    [
        ("get_user", {"a.py": f'\n@tool\ndef get_user(key):\n  """{LOOK_UP}"""'}, ("a.py", 3)),
        ("get_user", {"a.json": f'["{LOOK_UP}"]', "b.ts": "\nfunction getUser() {}"}, ("b.ts", 2)),
        (
            "find",
            {"a.ts": f'\nx = {{ find: tool({{\n description: "{LOOK_UP}" }}) }}'},
            ("a.ts", 2),
        ),
        (
            "mcp__shop__find",
            {"a.py": f'def find():\n  """{LOOK_UP}"""', "b.py": "def find(): pass"},
            ("a.py", 1),
        ),
        (
            "track",
            {
                "a.py": "def track(): pass",
                "b.py": f'@named("track")\ndef trace():\n """{LOOK_UP}"""',
            },
            ("b.py", 2),
        ),
        (
            "find",
            {"a.py": f'def find():\n """{LOOK_UP}"""', "b.ts": f'find: tool({{ d: "{LOOK_UP}" }})'},
            None,
        ),
        ("Read", {"a.py": "def Read(): pass\ndef read(): pass"}, None),
        ("get_user", {"a.py": "def get_user(): pass", "b.py": "def get_user(): pass"}, None),
    ],
)
def test_a_tool_is_located_at_its_function_if_only_one_can_be_meant(name, files, expected):
    commit(files)
    [run] = record(request(FIRST, tools=[tool(name, LOOK_UP)]))
    location = run.origins.tools[name].location
    assert (location and (location.path, location.line)) == expected


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            "/v1/messages",
            {
                "system": [{"type": "text", "text": FIRST}],
                "messages": [],
                "tools": [{"name": "get_user", "input_schema": {}}],
            },
        ),
        ("/v1/responses", {"instructions": FIRST, "input": "Hi", "tools": [{"name": "get_user"}]}),
        (
            "/v1beta/models/gemini:generateContent",
            {
                "systemInstruction": {"parts": [{"text": FIRST}]},
                "contents": [],
                "tools": [{"functionDeclarations": [{"name": "get_user"}]}],
            },
        ),
        (
            "/model/nova/converse",
            {
                "system": [{"text": FIRST}],
                "messages": [],
                "toolConfig": {"tools": [{"toolSpec": {"name": "get_user"}}]},
            },
        ),
    ],
)
def test_each_api_gives_its_instructions_and_tools(path, body):
    commit({"a.py": f'P = "{FIRST}"\ndef get_user(): pass'})
    locator, attempt = Locator(), Attempt(case="a", is_selectable=True)
    unanswered = replace(exchange({"model": "m"} | body, path, 0), status=None)
    locator.observe(attempt, unanswered, is_counted=True)
    origins = locator.finish(attempt, *record(request(""))).origins
    assert sent_lines(origins.instructions) == [("a.py", 1)]
    assert origins.tools["get_user"].location == Location(path="a.py", line=2)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([*RULES, "## More", ADDED], 31),
        ([ADDED, *RULES], 1),
        ([*RULES[:7], ADDED, *RULES[7:20], SECOND, *RULES[20:]], 8),
        ([*RULES[:4], f"{RULES[4]} {ADDED}", *RULES[5:]], 5),
        ([f"{RULES[0]}!", *RULES[2:12], *[ADDED] * 3, *RULES[12:]], 12),
    ],
)
def test_longer_instructions_are_located_at_the_first_added_line(lines, expected):
    commit({"system.md": "\n".join(RULES)})
    before = record(request("\n".join(RULES)))
    commit({"system.md": "\n".join(lines)})
    [cause] = causes(before, record(request("\n".join(lines))), "instructions")
    assert cause.location == Location(path="system.md", line=expected)


def test_a_prompt_that_moved_and_grew_is_located_at_what_was_added():
    commit({"old.md": "\n".join(RULES)})
    before = record(request("\n".join(RULES)))
    Path("old.md").unlink()
    commit({"new.md": "\n".join([*RULES, ADDED])})
    [cause] = causes(before, record(request("\n".join([*RULES, ADDED]))), "instructions")
    assert cause.location == Location(path="new.md", line=31)


def test_growth_from_outside_the_repository_is_not_blamed_on_a_small_edit():
    commit({"system.md": FIRST})
    before = record(request(FIRST))
    commit({"system.md": f"{FIRST}\n{SECOND}"})
    after = record(request("\n".join([FIRST, SECOND, *RULES])))
    assert [cause.location for cause in causes(before, after, "instructions")] == [None]


def test_a_baseline_without_origins_is_still_compared():
    commit({"system.md": f"{FIRST}\n{ADDED}"})
    before = [replace(run, origins=None) for run in record(request(FIRST))]
    after = record(request(f"{FIRST}\n{ADDED}", tools=[tool("get_user", LOOK_UP)]))
    for kind in ("instructions", "tool-definitions"):
        assert [(each.name, each.location) for each in causes(before, after, kind)] == [("", None)]


def test_a_coding_agents_file_is_found_inside_a_user_message():
    def recorded(text):
        commit({"CLAUDE.md": text})
        return record(request(SECOND, "\n".join([*RULES[:20], text, *RULES[20:]])))

    [cause] = causes(recorded(FIRST), recorded(f"{FIRST}\n\n{ADDED}"), "opening-prompt")
    assert cause.location == Location(path="CLAUDE.md", line=3)


def test_tool_definitions_are_split_by_the_tools_that_were_added_or_grew():
    commit({"tools.py": "def get_user(): pass\ndef close_month(): pass"})
    kept, removed = tool("get_order", FIRST), tool("old_tool", SECOND)
    before = record(request(FIRST, tools=[kept, removed, tool("get_user", LOOK_UP)]))
    grown, new = tool("get_user", LOOK_UP * 4), tool("close_month", ADDED * 9)
    found = causes(before, record(request(FIRST, tools=[kept, grown, new])), "tool-definitions")
    assert [(each.name, each.is_new, each.never_called, each.location) for each in found] == [
        ("close_month", True, True, Location(path="tools.py", line=2)),
        ("get_user", False, True, Location(path="tools.py", line=1)),
        ("", False, False, None),
    ]
    assert [each.tokens for each in found] == pytest.approx([182, 35, -37], abs=3)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": '\nP = f"It is now {now()}.\\n" + RULES'}, ("a.py", 2)),
        ({"a.ts": '\n\nconst p = "It is now " + new Date() + rules;'}, ("a.ts", 3)),
        ({"a.j2": "It is now {{ now }}.\n" + "\n".join(RULES)}, ("a.j2", 1)),
        ({"a.py": 'P = f"It is now {now()}"', "b.py": 'print(f"It is now {now()}")'}, None),
    ],
)
def test_the_cache_cause_points_at_the_value_that_varies(files, expected):
    commit(files)
    rules = "\n".join(RULES)
    before = record(request(rules), request(rules), cached_share=0.9)
    after = record(*(request(f"It is now Tue 10:0{n}.\n{rules}") for n in (1, 2)))
    [cause] = causes(before, after, "cache")
    assert cause.varying_part == "instructions"
    assert (cause.location and (cause.location.path, cause.location.line)) == expected


def test_a_value_that_varied_in_the_baseline_too_is_not_blamed():
    commit({"a.py": 'P = f"It is now {now()}"'})
    requests = [request(f"It is now 10:0{n}.\n" + "\n".join(RULES)) for n in (1, 2)]
    [cause] = causes(record(*requests, cached_share=0.9), record(*requests), "cache")
    assert (cause.varying_part, cause.location) == (None, None)


def test_tools_in_a_changing_order_break_the_prefix_and_a_judge_does_not():
    tools = [tool("get_user", LOOK_UP), tool("get_order", ADDED)]
    shuffled = record(request(FIRST, tools=tools), request(FIRST, tools=tools[::-1]))
    assert {run.origins.variation.part for run in shuffled} == {"tool-definitions"}
    judged = record(request(FIRST, tools=tools), request(SECOND))
    assert [run.origins.variation for run in judged] == [None, None]
