"""Made-up agents as run files, and the HTML report as a test reads it."""

import json
import re
from pathlib import Path

from agentdiff_action import runfile
from agentdiff_action.model.run import MEASURING_RULES, Run, Step, Usage
from support import EPOCH_MS, cli, save

TOOLS = ["search_docs", "get_user", "get_order", "run_sql", "send_mail"]


def timed_run(rng, case, tools, *, prompt=1000, results=(), model="gpt-4o-mini", **fields):
    """A model call before each tool and after the last. `name!` is a call that fails.

    `results` gives the tokens that a tool returns, where that is not about 100.
    """
    steps, now_ms, sent = [], EPOCH_MS, prompt + rng.randint(0, 9)

    def add(duration_ms, **step):
        nonlocal now_ms
        start_ms = now_ms + rng.randint(0, 9)
        now_ms = start_ms + duration_ms
        steps.append(Step(start_ms=start_ms, end_ms=now_ms, **step))

    for number, tool in enumerate([*tools, None]):
        reply = rng.randint(20, 60)
        usage = Usage(total_tokens=sent + reply, input_tokens=sent, output_tokens=reply)
        add(rng.randint(400, 1300), kind="model", name=model, usage=usage)
        if tool:
            name, failed = tool.removesuffix("!"), tool.endswith("!")
            add(rng.randint(30, 400), kind="tool", name=name, failed=failed, arguments_id=number)
            sent += reply + dict(results).get(name, 100) + rng.randint(0, 20)
    return Run(
        case=case,
        format="otel",
        model_calls=len(tools) + 1,
        step_count=len(steps),
        wasted=sum(step.failed for step in steps),
        tokens=sum(step.usage.total_tokens for step in steps if step.usage),
        latency_ms=now_ms - EPOCH_MS,
        measuring_rules=MEASURING_RULES,
        steps=tuple(steps),
        **fields,
    )


def save_runs(path, runs):
    return save(path, runfile.encode(list(runs)))


def page_of(*arguments, folder="out"):
    result = cli("compare", *arguments, "--report-dir", folder)
    assert result.exit_code in (0, 1), result.stderr
    return Path(folder, "report.html").resolve()


def embedded_data(html):
    """For each comparison, what the script is told of its cases."""
    return json.loads(re.search('<script type="application/json" id="data">([^<]*)</', html)[1])


def without_assets(html):
    """The page less its style sheet, its script and the script's hash."""
    html = re.sub("sha256-[^']*", "sha256-…", html, count=1)
    return re.sub(r'(?s)(<style>|<script type="module">).*?(</style>|</script>)', r"\1…\2", html)
