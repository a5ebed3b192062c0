"""The names of the formats. The `format` input takes one for each reader."""

from typing import Literal

FormatName = Literal[
    "agent-framework",
    "agentdiff",
    "agentdiff-runs",
    "anthropic",
    "atif",
    "autogen",
    "bedrock",
    "claude-code",
    "codex",
    "crewai",
    "gemini",
    "google-adk",
    "har",
    "harbor",
    "inspect",
    "jaeger",
    "langfuse",
    "langgraph",
    "langsmith",
    "llamaindex",
    "mini-swe-agent",
    "mlflow",
    "openai-agents",
    "openai-chat",
    "openai-responses",
    "opencode",
    "openhands",
    "opentelemetry",
    "promptfoo",
    "pydantic-ai",
    "swe-agent",
    "tau-bench",
    "vcr",
    "vercel-ai",
]

RECORDED = "recorded"  # the `format` of the runs that `record` saves, whose cases are tests
