"""Made-up runs whose every call has its usage, as a chat log or as a run file with requests."""

import json

from agentdiff_action.model.run import MEASURING_RULES


def billed(
    *tools,
    prompt=1000,
    reply=20,
    results=(),
    model="gpt-4o-mini",
    cache=False,
    usage=(),
    **top,
):
    """A turn for each tool, then an answer. A result has 100 tokens, unless `results` names it.

    With `cache`, each call finds the input of the one before it cached.
    """
    messages, sent, cached = [{"role": "user", "content": "Do it."}], prompt, 0
    for number, tool in enumerate([*tools, None]):
        counts = {"prompt_tokens": sent, "completion_tokens": reply, **dict(usage)}
        counts["prompt_tokens_details"] = {"cached_tokens": cached}
        messages.append({"role": "assistant", "content": "", "model": model, "usage": counts})
        if tool:
            function = {"name": tool, "arguments": json.dumps({"n": number})}
            messages[-1]["tool_calls"] = [{"id": f"c{number}", "function": function}]
            messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": "ok"})
            cached = sent if cache else 0
            sent += reply + dict(results).get(tool, 100)
    return {"messages": messages, **top}


def run_file(*steps, case="x", **fields):
    """One run, from steps as a run file spells them."""
    tokens = sum(step["usage"]["total_tokens"] for step in steps if "usage" in step)
    run = {
        "case": case,
        "format": "har",
        "measuring_rules": MEASURING_RULES,
        "tokens": tokens,
        "wasted": 0,
    }
    run |= {"step_count": len(steps), "steps": list(steps), **fields}
    return {"agentdiff_runs": 1, "runs": [run]}


def call(sent, received, name="gpt-4o-mini", *, step=(), **usage):
    counts = {"total_tokens": sent + received, "input_tokens": sent, "output_tokens": received}
    return {"kind": "model", "name": name, "usage": counts | usage, **dict(step)}


def recorded(*tools, instructions=2000, definitions=800, results=(), chars_per_token=4):
    """With the sizes of each request. Results pack into tokens at `chars_per_token`."""
    steps, carried, replies = [], {}, 0
    for tool in [*tools, None]:
        sizes = {"instructions_chars": instructions, "tool_definitions_chars": definitions}
        sizes |= {"tool_results_chars": dict(carried), "replies_chars": replies, "other_chars": 80}
        sent = (instructions + definitions + replies + 80) // 4
        sent += sum(carried.values()) // chars_per_token
        steps.append(call(sent, 20, step={"request": sizes}))
        if tool:
            steps.append({"kind": "tool", "name": tool})
            carried[tool] = carried.get(tool, 0) + dict(results).get(tool, 400)
            replies += 80
    return run_file(*steps)
