"""Files as people really save them read as clean ones do, and bad ones get a calm error."""

import gc
import gzip
import json
import os
import random
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    TRACES,
    chat,
    cli,
    load,
    messages,
    model,
    outcome,
    read,
    save,
    save_suite,
    span,
    span_files,
)
from support import agent_logs as logs

from agentdiff_action import BenchmarkCase, run_benchmark

SECRET = "sk-PLANTED-0123"


@pytest.mark.parametrize("name", ["retry/crewai-kickoff.json", "retry/openai-agents-spans.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_line_ends_and_blank_lines_change_nothing(name, encoding):
    clean = (TRACES / name).read_text(encoding="utf-8")
    assert read(f"\r\n{clean}".replace("\n", "\r\n\r\n").encode(encoding)) == read(clean)


def rewritten(value, change):
    if isinstance(value, dict):
        return change({key: rewritten(item, change) for key, item in value.items()})
    return [rewritten(item, change) for item in value] if isinstance(value, list) else value


def counts_as(kind):
    def change(fields):
        is_count = {k for k, v in fields.items() if type(v) is int and "token" in k.lower()}
        return {key: kind(item) if key in is_count else item for key, item in fields.items()}

    return change


WHOLE_DOCUMENTS = [p for p in sorted(TRACES.glob("retry/*.json")) if "console" not in p.name]


@pytest.mark.parametrize("path", WHOLE_DOCUMENTS, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "change",
    [
        counts_as(float),
        counts_as(str),
        lambda fields: fields | {"x_vendor": None},
        lambda fields: fields | {"x_vendor": {"note": [1]}},
        lambda fields: {key: item for key, item in fields.items() if item is not None},
        lambda fields: dict(sorted(fields.items(), reverse=True)),
    ],
    ids=["floats", "strings", "null-keys", "extra-keys", "no-nulls", "key-order"],
)
def test_other_spellings_of_the_same_data_change_nothing(path, change):
    document = json.loads(path.read_bytes())
    assert read(rewritten(document, change)) == read(document)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(10**10)


BAD_FILES = {
    "empty": (" \n", "is empty"),
    "cut": (json.dumps(chat(SECRET))[:-40], "cut short"),
    "cut-line": ('{"role": "user"}\n{"role": "assistant", "x": tr', "cut short"),
    "lfs": (f"version https://git-lfs.github.com/spec/v1\noid {SECRET}\n", "lfs: true"),
    "prose": (f"Starting with {SECRET}", "not valid JSON at line 1"),
    "binary": (b"\x89PNG\xff\xfe", "not UTF-8"),
    "other": ({"name": SECRET, SECRET: 1}, "an object with `name` (see docs/formats.md"),
    "no-steps": ([{"role": "user", "content": SECRET}], "no model or tool call"),
    "repr": ((TRACES / "other/langgraph-repr.json").read_bytes(), "langchain_core.load.dumps"),
    "negative": (chat(tokens=-1), "`total_tokens` is negative"),
    "nan": (chat(latency_ms=float("nan")), "`latency_ms` is not a finite number"),
    "infinite": (chat(tokens=float("inf")), "not a finite number"),
    "words": (chat(tokens=SECRET), "not a finite number"),
    "digits": ('{"latency_ms": ' + "9" * 9000 + "}", "thousands of digits"),
    "cycle": ([span("a", "b", 0, 1, model()), span("b", "a", 0, 1)], "cycle"),
    "deep": ("[" * 200_000 + "]" * 200_000, "nested too deeply"),
    "pipe": (os.mkfifo, "pipe or a device"),
    "device": (lambda path: path.symlink_to("/dev/zero"), "pipe or a device"),
    "loop": (lambda path: path.symlink_to(path.name), "symbolic links"),
    "bomb": (gzip.compress(b" " * 10**7) * 500, "unpacks to a size over the limit of 256 MB"),
    "cut-gzip": (gzip.compress(json.dumps(chat(SECRET)).encode())[:-20], "cut short"),
    "bad-gzip": (b"\x1f\x8b" + SECRET.encode(), "gzip file that is damaged"),
    "huge": (sparse, "over the limit of 256 MB"),
}


def test_each_bad_file_is_an_error_on_its_case_alone_under_caps_on_memory_and_time():
    save_suite({name: (chat(), None) for name in BAD_FILES} | {"good": (chat(), chat("x"))})
    for name, (content, _) in BAD_FILES.items():
        path = Path(f"b/{name}.json")
        content(path) if callable(content) else save(path, content)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "agentdiff_action", "compare", "a", "b", "--output", "json"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, timeout=120)

    cases = {case["name"]: case for case in json.loads(done.stdout)["cases"]}
    assert (done.returncode, cases.pop("good")["winner"]) == (1, "a")
    for name, (_, cause) in BAD_FILES.items():
        assert cases[name]["error"].startswith(f"b/{name}.json ")
        assert cause in cases[name]["error"]
    assert SECRET not in done.stdout + done.stderr


def slots(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


JUNK = [
    None,
    True,
    -1,
    0,
    1.5,
    1e308,
    10**400,
    float("nan"),
    "",
    "x",
    "{",
    "\ud800",
    [],
    [[]],
    [1],
    {},
    {"a": []},
    [{}],
]
ATIF_STEP = {
    "source": "agent",
    "tool_calls": [{"function_name": "a"}],
    "observation": {"results": [{}]},
}
SEEDS = {
    **{f"{p.parent.name}/{p.stem}": p for p in sorted(TRACES.glob("[ro]*/*.json*"))},
    **{make.__name__: make(span_files.ONE_RUN) for make in span_files.CONTAINERS},
    **{make.__name__: make() for make in messages.SHAPES},
    "chunks": TRACES / "faults/langchain-stream-chunks.json",
    "threads": TRACES / "faults/two-threads.jsonl",
    "agentdiff": TRACES / "example/b/user_lookup.json",
    "atif": {"schema_version": "ATIF-v1.6", "steps": [ATIF_STEP], "final_metrics": {}},
    "tau": {"traj": chat("a")["messages"], "reward": 1, "info": {}},
    "claude-code": [logs.reply("m", 1, "Read"), logs.result("Read"), {"type": "result"}],
    "codex": [
        logs.codex("session_meta", forked_from_id="p"),
        logs.CALL,
        logs.count(99, 5),
        logs.OUTPUT,
    ],
}
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_trace_gives_a_result_or_our_own_error(name):
    rng = random.Random(name)
    original = json.dumps(load(SEEDS[name]) if isinstance(SEEDS[name], Path) else SEEDS[name])
    for number in range(ROUNDS):
        document = json.loads(original)
        places = list(slots(document))
        for holder, key in rng.sample(places, k=min(len(places), rng.choice([1, 3, 10, 40]))):
            if rng.random() < 0.3 and isinstance(holder, dict):
                holder.pop(key, None)
            else:
                holder[key] = json.loads(json.dumps(rng.choice(JUNK)))
        save_suite({f"{number:04}": (original, json.dumps(document))})

    result = cli("compare", "a", "b", "--report-dir", "out")  # any other exception is raised here
    report = json.loads(Path("out/report.json").read_bytes())
    assert result.exit_code == (1 if report["errors"] else 0)
    assert sum(report[key] for key in ("wins_a", "wins_b", "ties", "errors")) == ROUNDS


@pytest.mark.parametrize("name", [*SEEDS, "cut", "other", "negative"])
def test_a_file_is_let_go_without_the_cycle_collector(name):
    seed = SEEDS[name] if name in SEEDS else BAD_FILES[name][0]
    path = seed if isinstance(seed, Path) else save("trace.json", seed)
    outcome(path, path)  # imports leave garbage of their own
    gc.collect()
    gc.disable()
    try:
        outcome(path, path)
        assert gc.collect(generation=0) == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("side", [42, object(), {"a": 1}, "no\0file", "x" * 5000])
def test_the_library_reports_a_side_that_is_no_trace(side):
    assert run_benchmark([BenchmarkCase("x", chat(), side)]).outcomes[0].error
