"""What prices need from spans: who served a call, in which tier, and what a tracer says it cost."""

import json
import math

import pytest
from support import model, save, span
from support.span_files import OTEL_CONTAINERS

from agentdiff_action.readers.read import read_file

USAGE = {"input_tokens": 10, "output_tokens": 5}


def run_of(trace):
    (run,) = read_file(save("trace.json", trace))
    return run


def call(attributes):
    return [span("m", None, 0, 9, model() | attributes)]


@pytest.mark.parametrize("container", OTEL_CONTAINERS)
@pytest.mark.parametrize(
    ("attributes", "provider"),
    [
        ({"gen_ai.provider.name": "aws.bedrock", "gen_ai.system": "anthropic"}, "aws.bedrock"),
        ({"llm.provider": "azure", "llm.system": "openai"}, "azure"),
        ({"ai.model.provider": "groq.chat"}, "groq.chat"),
        ({"gen_ai.system": "strands-agents"}, ""),
        ({"gen_ai.system": "OpenAI", "server.address": "api.openai.com"}, "OpenAI"),
        ({"gen_ai.system": "openai", "server.address": "api.groq.com"}, "groq"),
        ({"gen_ai.system": "openai", "server.address": "box", "server.port": 11434}, "ollama"),
        ({"gen_ai.system": "openai", "gen_ai.openai.api_base": "http://vllm:8000/v1"}, ""),
        ({"gen_ai.system": "openai", "server.address": "[broken"}, ""),
        ({"gen_ai.system": "mistral_ai", "server.address": "proxy"}, "mistral_ai"),
    ],
)
def test_the_provider_is_as_stated_unless_the_address_belies_it(container, attributes, provider):
    assert run_of(container(call(attributes))).steps[0].provider == provider


def test_the_address_may_be_on_the_calls_http_span():
    request = {"http.request.method": "POST", "url.full": "https://api.deepseek.com/chat?key=k"}
    spans = [*call({"gen_ai.system": "openai"}), span("POST", "m", 1, 8, request)]
    assert run_of(spans).steps[0].provider == "deepseek"


@pytest.mark.parametrize(
    ("attributes", "tier"),
    [
        ({"openai.response.service_tier": "flex"}, "flex"),
        ({"openai.request.service_tier": "priority"}, "priority"),
        (
            {"openai.request.service_tier": "priority", "openai.response.service_tier": "default"},
            "standard",
        ),
        ({"ai.response.providerMetadata": '{"openai": {"serviceTier": "flex"}}'}, "flex"),
        ({"output.value": json.dumps({"usage": USAGE, "service_tier": "flex"})}, "flex"),
    ],
)
def test_the_tier_is_the_one_that_served_the_call(attributes, tier):
    assert run_of(call(attributes)).steps[0].usage.service_tier == tier


@pytest.mark.parametrize(
    ("attributes", "cost_usd"),
    [
        ({"gen_ai.cost.total_cost": 0.25}, 0.25),
        ({"gen_ai.usage.input_cost": 0.25, "gen_ai.usage.output_cost": 0.5}, 0.75),
        ({"gen_ai.usage.input_cost": 0.25, "gen_ai.usage.output_cost": "NaN"}, None),
        ({"operation.cost": math.nan}, None),
        ({"mlflow.spanType": '"LLM"', "mlflow.llm.cost": '{"total_cost": 0.5}'}, 0.5),
    ],
)
def test_a_tracers_cost_is_its_estimate_and_nan_is_none(attributes, cost_usd):
    run = run_of(call(attributes))
    assert run.cost_usd == cost_usd
    assert (run.cost_basis == "sdk-estimate") == (cost_usd is not None)


RESPONSE = {"model": "llama", "usage": USAGE, "service_tier": "flex"}
GROQ = {"ls_provider": "groq"}


@pytest.mark.parametrize(
    "row",
    [
        {"run_type": "llm", "outputs": RESPONSE, "total_cost": 0.5, "extra": {"metadata": GROQ}},
        {"type": "GENERATION", "startTime": None, "output": RESPONSE}
        | {"totalCost": 0.5, "metadata": GROQ},
    ],
    ids=["langsmith", "langfuse"],
)
def test_a_platforms_own_fields(row):
    run = run_of([row])
    (step,) = run.steps
    assert (step.name, step.provider, step.usage.service_tier) == ("llama", "groq", "flex")
    assert (run.cost_usd, run.cost_basis) == (0.5, "sdk-estimate")
