"""A cassette's YAML as plain values. No tag builds an object, and aliases have a limit."""

import base64
from typing import Any

import yaml

from agentdiff_action.errors import TraceError

_MAX_DEPTH = 200
# A YAML writer repeats a header or a body by alias, so aliases may add some, but not without end.
_MAX_GROWTH = 20
_SMALL_BYTES = 1_000_000


class _Loader(yaml.CSafeLoader):
    """Reads a value with an unknown tag, such as vcrpy's `!!python/object`, as plain data."""


def load_yaml(data: bytes) -> Any:
    """Parse a cassette. Raises `TraceError`, whose message quotes nothing of the file."""
    try:
        _check_expanded_size(data)
        return yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:  # its own text quotes the file
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise TraceError(f"is not valid YAML{line}; record the cassette again") from None
    except TraceError:
        raise
    except (yaml.YAMLError, ValueError, LookupError, AttributeError):  # as for `!!int x`
        raise TraceError("is not valid YAML; record the cassette again") from None


def _check_expanded_size(data: bytes) -> None:
    """Check the depth, and the size with every alias written out, before any of it is built."""
    limit = _MAX_GROWTH * len(data) + _SMALL_BYTES
    size = 0
    size_by_anchor: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []  # each collection's anchor, and the size before it
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            size_by_anchor[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size_by_anchor[event.anchor] = limit  # while it is open, an alias of it has no end
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            size_by_anchor[anchor] = size - before
        elif isinstance(event, yaml.AliasEvent):
            size += size_by_anchor.get(event.anchor, 0)
        if size > limit:
            raise TraceError("has YAML aliases that expand too far; save it without aliases")
        if len(opened) > _MAX_DEPTH:  # the parser's C code would overflow the stack
            raise RecursionError


def _plain(loader: _Loader, node: yaml.Node) -> object:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node)
    if isinstance(node, yaml.SequenceNode):
        if node.tag.endswith("str") and len(node.value) == 1:  # such as aiohttp's `istr` headers
            return loader.construct_object(node.value[0])
        return loader.construct_sequence(node)
    return node.value


def _binary(loader: _Loader, node: yaml.ScalarNode) -> bytes:
    return base64.b64decode(loader.construct_scalar(node))


_Loader.add_constructor(None, _plain)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _plain)
_Loader.add_constructor("tag:yaml.org,2002:value", _plain)  # a bare `=`
_Loader.add_constructor("!binary", _binary)  # Ruby's spelling
