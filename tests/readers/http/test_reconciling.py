"""Whatever is added to good exchanges, a figure is right or is missing with a note."""

import json
import random
import string

import pytest
from msgspec.structs import replace
from support import compare, read, save
from support.exchanges import exchange, har, path_of, run_of
from support.vendor_quirks import (
    FIND,
    PROMPT,
    WEIGH,
    Quirk,
    chat,
    choice,
    counts,
    generate,
    messages,
    nova,
    responses,
)

from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.reports.wording.run_notes import note_text

# Each API's good call, given more fields for its usage; and its call that ends for some reason.
WITH_USAGE = [lambda more: chat(counts(**more)), responses, messages, generate, nova]
WITH_ENDING = [
    lambda reason: chat(choices=[choice(ending=reason)]),
    lambda reason: responses(status="incomplete", incomplete_details={"reason": reason}),
    lambda reason: messages(ending=reason),
    lambda reason: generate({}, finishReason=reason),
]
SEEDS = range(25)


def word(chance):
    return "".join(chance.choices(string.ascii_lowercase, k=9))


def priced(chance, odd_call):
    """A run of a few good calls and this one, and its notes."""
    calls = [chance.choice(WITH_USAGE)({}) for _ in range(chance.randrange(3))]
    calls.insert(chance.randrange(len(calls) + 1), odd_call)
    run = run_of(Quirk(calls, {}).exchanges(streamed=chance.random() < 0.5))
    run = PriceList({}, [run]).priced(run)
    return run, " ".join(map(note_text, run.notes))


@pytest.mark.parametrize("seed", SEEDS)
def test_an_unknown_count_leaves_no_cost_and_is_named(seed):
    chance = random.Random(seed)
    for call_with in WITH_USAGE:
        name = word(chance) + chance.choice(["_tokens", "TokenCount", "_requests", ""])
        number = chance.choice([1, 100, 1000, chance.randrange(1, 10**6), 0.5, "12"])
        field = chance.choice([{name: number}, {word(chance): {name: number}}])
        call = call_with(field)
        run, notes = priced(chance, call)
        assert run.cost_usd is None
        assert f"`{name}`" in notes
        states_a_total = "total" in json.dumps(call.whole)
        is_known = states_a_total or "token" not in name.lower()
        assert run.tokens == (1100 * run.model_calls if is_known else None)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_zero_or_a_breakdown_changes_nothing(seed):
    chance = random.Random(seed)
    for call_with in WITH_USAGE:
        name = f"{word(chance)}_tokens"
        breakdown = {"output_tokens_details": {name: chance.randrange(1, 100)}}
        field = chance.choice([{name: 0}, {name: None}, {word(chance): {name: 0}}, breakdown])
        run, notes = priced(random.Random(seed), call_with(field))
        assert (run, notes) == priced(random.Random(seed), call_with({}))
        assert (run.cost_usd > 0, notes) == (True, "")


@pytest.mark.parametrize("seed", SEEDS)
def test_an_unknown_ending_leaves_wasted_steps_unrecorded_and_is_named(seed):
    chance = random.Random(seed)
    for call_ending in WITH_ENDING:
        reason = word(chance)
        run, notes = priced(chance, call_ending(reason))
        assert (run.wasted, run.tokens) == (None, 1100 * run.model_calls)
        assert f"`{reason}`" in notes


@pytest.mark.parametrize("seed", SEEDS)
def test_a_call_in_an_unknown_api_makes_the_recording_incomplete(seed):
    chance = random.Random(seed)
    usage = {chance.choice(["usage", "token_usage", "usageInfo"]): {word(chance): 9}}
    whole = chance.choice([usage, {word(chance): usage}, {"output_tokens": 9}])
    call = chat()._replace(
        url=f"https://{word(chance)}.example/{word(chance)}",
        request={"model": word(chance), word(chance): "Where?"},
        whole=whole,
        stream=f"data: {{}}\n\ndata: {json.dumps(whole)}\n\n".encode(),
    )
    run, _ = priced(chance, call)
    assert (run.tokens, run.cost_usd, run.step_count, run.wasted) == (None, None, None, None)
    assert run.partial
    assert [(note.kind, note.cure) for note in run.notes] == [
        ("recording-incomplete", "unknown-api")
    ]


@pytest.mark.parametrize("text", ["ann@example.com", "Ann Smith", "`x`", "a" * 80, "ab\n"])
def test_a_note_names_only_an_identifier(text):
    calls = [chat(counts(**{text: 5}), [choice(ending=text.replace(".", " "))])]
    run = read(har(Quirk(calls, {}).exchanges(streamed=False)))
    assert (run["cost_usd"], run["wasted"], len(run["notes"])) == (None, None, 2)
    assert text not in " ".join(run["notes"])


@pytest.mark.parametrize(
    ("usage", "cost_usd"),
    [({"inference_geo": "us"}, 1), ({"server_tool_use": {"web_search_requests": 1}}, None)],
)
def test_own_prices_cover_any_rate_for_tokens_and_no_fee(usage, cost_usd):
    path = save("calls.har", har(Quirk([messages(usage)], {}).exchanges(streamed=False)))
    prices = "claude-haiku-4-5: {input: 1000, output: 0}"
    assert compare(path, path, "--prices", prices)["cases"][0]["b"]["cost_usd"] == cost_usd


def test_a_result_for_a_call_that_the_stored_reply_did_not_hold():
    first = responses(id="resp_1")
    result = {"type": "function_call_output", "call_id": "unseen", "output": "Ok."}
    second = first._replace(
        request=first.request | {"previous_response_id": "resp_1", "input": [result]}
    )
    run = run_of(Quirk([first, second], {}).exchanges(streamed=False))
    assert (run.step_count, [note.cure for note in run.notes]) == (None, ["calls-differ"])


def test_a_made_up_tool_is_named_nowhere_in_the_run():
    made_up = FIND | {"function": {"name": "find_ann_smith", "arguments": "{}"}}
    history = [
        PROMPT,
        choice(made_up)["message"],
        {"role": "tool", "tool_call_id": "a", "content": "?"},
    ]
    tools = [{"type": "function", "function": {"name": "find"}}]
    calls = [chat(choices=[choice(made_up)], tools=tools), chat(messages=history, tools=tools)]
    run = run_of(Quirk(calls, {}).exchanges(streamed=False))
    assert run.step_count == 3
    assert "smith" not in repr(run)


class TestSmolagents:
    """It makes native calls, and writes them and their results back as text."""

    ERROR = (
        "Error:\nError executing tool 'find': KeyError\nNow let's retry: take care not to repeat "
        "previous errors! If you have retried several times, try a completely different approach.\n"
    )

    def run(self, *turns):
        """Each turn is its calls and what came of them. An error joins the user's last message."""
        history = [{"role": "system", "content": 'Action:\n{"name": "x"}'}, PROMPT]
        called = {"role": "assistant", "content": "Calling tools:\n[{'id': 'a'}]"}
        calls = []
        for asked, result in turns:
            calls.append(chat(choices=[choice(*asked)], messages=history))
            if result == self.ERROR:
                history = [
                    *history[:-1],
                    PROMPT | {"content": f"{history[-1]['content']}\n{result}"},
                ]
            else:
                history = [*history, called, PROMPT | {"content": f"Observation:\n{result}"}]
        answer = FIND | {"function": {"name": "final_answer", "arguments": "{}"}}
        calls.append(chat(choices=[choice(answer)], messages=history))
        return run_of(Quirk(calls, {}).exchanges(streamed=False))

    def test_its_failures_are_counted(self):
        results = [self.ERROR, "In the depot.", self.ERROR, "Error: no scale", "Two kilos."]
        run = self.run(*(([FIND], result) for result in results))
        assert path_of(run) == "M find! M find M find! M find! M find M"
        assert (run.wasted, run.notes) == (3, ())

    @pytest.mark.parametrize("result", [ERROR, "In the depot.\nError: no scale"])
    def test_a_failure_among_parallel_calls_cannot_be_counted(self, result):
        run = self.run(([FIND, WEIGH], result))
        assert (run.step_count, run.wasted) == (4, None)


def test_an_agents_own_server_is_no_unknown_api():
    (inner,) = Quirk([chat()], {}).exchanges(streamed=False)
    outer = exchange(
        "http://127.0.0.1:8000/ask", {"model": "gpt-4o", "q": "?"}, {"usage": counts()}
    )
    run = run_of([replace(outer, start_ms=inner.start_ms - 9, end_ms=inner.end_ms + 9), inner])
    assert (run.model_calls, run.tokens, run.partial) == (1, 1100, False)
