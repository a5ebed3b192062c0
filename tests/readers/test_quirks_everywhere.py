"""One scripted run, saved as messages, as spans and as recorded HTTP, reads the same in each."""

import json

import pytest
from support import model, read, span
from support.exchanges import exchange, har

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
PROMPT = {"role": "user", "content": "Where is the parcel?"}
ARN = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0"


def says(content, **more):
    return {"role": "assistant", "content": content, **more}


def asks_for(name, result):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [says(None, tool_calls=[call]), {"role": "tool", "tool_call_id": "1", "content": result}]


def replies_in(messages):
    return [(at, each) for at, each in enumerate(messages) if each["role"] == "assistant"]


def as_messages(messages, name):
    billed = {"model": name, "usage": USAGE}
    return [each | billed if each["role"] == "assistant" else each for each in messages]


def as_spans(messages, name):
    def attributes(reply):
        output = {"gen_ai.output.messages": json.dumps([reply]), "gen_ai.response.model": name}
        return model(*USAGE.values(), **output)

    return [span(f"m{at}", None, at, at + 1, attributes(each)) for at, each in replies_in(messages)]


def as_http(messages, name):
    return har(
        exchange(
            "http://127.0.0.1/v1/chat/completions",
            {"model": name, "messages": messages[:at]},
            {"model": name, "choices": [{"message": reply}], "usage": USAGE},
            at=at,
        )
        for at, reply in replies_in(messages)
    )


@pytest.fixture(params=[as_messages, as_spans, as_http])
def inspect(request):
    return lambda *messages, name="gpt-4o": read(request.param([PROMPT, *messages], name))


TEXT_CALLS = [
    '<tool_call>{"name": "find"}</tool_call>',
    "<function=find>{}</function>",
    '[TOOL_CALLS][{"name": "find"}]',
    "Thought: Look.\nAction: find\nAction Input: parcel",
    "**Action**: find\n**Action Input**: parcel",
    '```json\n{"action": "find", "action_input": "parcel"}\n```',
]


@pytest.mark.parametrize("call", TEXT_CALLS)
def test_a_call_in_text_that_is_acted_on_leaves_steps_unrecorded(inspect, call):
    run = inspect(says(call), {"role": "user", "content": "In the depot."}, says("The depot."))
    assert (run["tools"], run["wasted"], run["tokens"]) == (None, None, 2200)


@pytest.mark.parametrize("call", TEXT_CALLS)
def test_a_call_in_text_that_nothing_acts_on_is_only_text(inspect, call):
    run = inspect(says(call))
    assert (run["tools"], run["wasted"]) == ([], 0)


@pytest.mark.parametrize(
    "reply",
    [
        says("Which one?", reasoning_content=TEXT_CALLS[0]),
        says(f"<think>{TEXT_CALLS[0]}</think>Which one?"),
    ],
)
def test_a_call_in_reasoning_is_no_call(inspect, reply):
    run = inspect(reply, {"role": "user", "content": "The red one."}, says("The depot."))
    assert (run["tools"], run["wasted"]) == ([], 0)


def test_a_frameworks_prompt_that_shows_the_format_is_no_call(inspect):
    reminder = {"role": "user", "content": f"Use this format:\n{TEXT_CALLS[3]}"}
    run = inspect(says("Which one?"), reminder, says("The depot."))
    assert (run["tools"], run["wasted"]) == ([], 0)


@pytest.mark.parametrize("name", ["azureai/gpt-4o", "azure_ai/gpt-4o", "azureopenai:gpt-4o"])
def test_each_spelling_of_a_provider_has_its_price(inspect, name):
    assert inspect(says("Here."), name=name)["cost_usd"] == pytest.approx(0.0035)


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ('find(email="ann@example.com")', "No."),
        ("I will now look up Ann Smith", "No."),
        ("Ann Smith", "KeyError: no such name"),
    ],
)
def test_a_garbled_tool_name_is_dropped_and_its_call_counts(inspect, name, result):
    assert inspect(*asks_for(name, result), says("Sorry."))["tools"] == [""]


def test_a_saved_tool_that_ran_keeps_its_title():
    assert read([PROMPT, *asks_for("Get User", "Ann."), says("Ann.")])["tools"] == ["Get User"]


def test_an_arn_is_priced_and_loses_its_account(inspect):
    run = inspect(says("Here."), name=ARN)
    assert run["cost_usd"] == pytest.approx((1000 * 0.8 + 100 * 3.2) / 1e6)
    assert "123456789012" not in json.dumps(run)
