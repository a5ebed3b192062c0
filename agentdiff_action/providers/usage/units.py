"""What a call used that has a rate of its own: audio, images, video and hosted tools.

Each unit is named as genai-prices names it, which prices it.
"""

from agentdiff_action.json_values import blocks, first, mapping, text

_MODALITIES = {"audio": "audio", "image": "image", "document": "image", "video": "video"}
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
    return name in _UNIT_BY_HOSTED_TOOL or name.removesuffix("_tokens") in _MODALITIES


def counts_by_name(breakdown: object) -> dict[str, int]:
    """Return the positive counts of an object, or of Gemini's list of names and counts."""
    pairs = list(mapping(breakdown).items())
    for entry in blocks(breakdown):
        name = text(first(entry, "modality", "type")).lower().rpartition(".")[2]
        pairs.append((name, first(entry, "tokenCount", "token_count", "tokens", "count")))
    return {name: n for name, n in pairs if type(n) is int and 0 < n < 10**12}


def _tokens_by_modality(details: object) -> dict[str, int]:
    tokens: dict[str, int] = {}
    for name, amount in counts_by_name(details).items():
        if modality := _MODALITIES.get(str(name).removesuffix("_tokens")):
            tokens[modality] = tokens.get(modality, 0) + amount
    return tokens
