"""What a call used that has a rate of its own: audio, images, video and hosted tools.

Each unit is named as genai-prices names it, which prices it.
"""

from agentdiff_action.json_values import Json, blocks, first, text

_MAX_COUNT = 10**12
_MODALITY_BY_NAME = {
    f"{name}{suffix}": "image" if name == "document" else name  # a PDF is billed as its pages
    for name in ("audio", "image", "document", "video")
    for suffix in ("", "_tokens")
}
_UNIT_BY_HOSTED_TOOL = {"web_search_requests": "web_searches", "google_search": "web_searches"}


def modality_units(inputs: object, outputs: object, cached: object) -> dict[str, int]:
    """Return the tokens other than text, given the details of the input, output and cache."""
    units = {f"output_{name}_tokens": n for name, n in _tokens_by_modality(outputs).items()}
    for modality, tokens in _tokens_by_modality(inputs).items():
        units[f"input_{modality}_tokens"] = tokens
        if cached:  # without this breakdown, how much of it was cached is unknown
            units[f"cache_{modality}_read_tokens"] = _tokens_by_modality(cached).get(modality, 0)
    return units


def hosted_tool_units(reported: object) -> dict[str, int]:
    """Return the uses of hosted tools that have a listed fee."""
    return {
        _UNIT_BY_HOSTED_TOOL[tool]: uses
        for tool, uses in counts_by_name(reported).items()
        if tool in _UNIT_BY_HOSTED_TOOL
    }


def is_unit(name: str) -> bool:
    """Return whether a name in a breakdown is read as one of these units."""
    return name in _UNIT_BY_HOSTED_TOOL or name in _MODALITY_BY_NAME


def counts_by_name(breakdown: object) -> dict[str, int]:
    """Return the positive counts of an object, or of Gemini's list of names and counts."""
    pairs = breakdown.items() if isinstance(breakdown, dict) else map(_pair, blocks(breakdown))
    return {name: n for name, n in pairs if n and type(n) is int and 0 < n < _MAX_COUNT}


def _pair(entry: Json) -> tuple[str, object]:
    name = text(first(entry, "modality", "type")).lower().rpartition(".")[2]
    return name, first(entry, "tokenCount", "token_count", "tokens", "count")


def _tokens_by_modality(details: object) -> dict[str, int]:
    tokens: dict[str, int] = {}
    if not details or (isinstance(details, dict) and not any(map(details.get, _MODALITY_BY_NAME))):
        return tokens
    for name, amount in counts_by_name(details).items():
        if modality := _MODALITY_BY_NAME.get(name):
            tokens[modality] = tokens.get(modality, 0) + amount
    return tokens
