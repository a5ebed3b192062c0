"""Of the files that a folder or a pattern matched, those that turn out to be traces."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.model.cases import RunSet
from agentdiff_action.readers.detect import format_of_file
from agentdiff_action.readers.files import load_bytes
from agentdiff_action.readers.format import File, ReadOptions
from agentdiff_action.sources.extensions import extension, is_plain_json
from agentdiff_action.sources.finding import Matches

_OUR_REPORT = re.compile(rb'\{\s*"schema_version": ?\d+,\s*"generator": ?"agentdiff-action"')
_YAML_EXTENSIONS = (".yaml", ".yml", ".yaml.gz", ".yml.gz")

_log = logging.getLogger(__name__)


def only_traces(matches: Matches, contents: Mapping[Path, RunSet]) -> Matches:
    """Drop our own reports, and mark other files that are no traces as skipped.

    Only a file that could not be read is looked at again.
    """
    unread = [file.path for file in matches.files if contents[file.path].problems]
    if unread and not matches.is_one_file:
        kinds_read = {extension(f.path.name) for f in matches.files if contents[f.path].runs}
        reports = {path for path in unread if _OUR_REPORT.match(_bytes_of(path))}
        unrelated = [path for path in unread if _is_unrelated(path, kinds_read)]
        dropped = reports.union(unrelated)
        matches = replace(
            matches,
            files=[file for file in matches.files if file.path not in dropped],
            skipped=[*matches.skipped, *unrelated],
        )
    for path in matches.skipped:
        _log.debug("%s is skipped", path)
    return matches


def _is_unrelated(path: Path, kinds_read: set[str]) -> bool:
    """Return whether a file that could not be read was never meant as a trace."""
    kind = extension(path.name)
    if not kind or is_plain_json(kind):
        return False
    if kind not in kinds_read and any(map(is_plain_json, kinds_read)):
        return True  # such as an application's log, or a browser's HAR file, beside JSON traces
    if kind == ".gz":
        return not _bytes_of(path).lstrip().startswith((b"{", b"["))
    if kind in _YAML_EXTENSIONS:
        return not format_of_file(File(path=path, data=_bytes_of(path), options=ReadOptions()))
    return False


def _bytes_of(path: Path) -> bytes:
    try:
        return load_bytes(path)
    except TraceError:
        return b""
