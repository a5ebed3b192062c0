"""Of the files that a folder or a pattern matched, those that turn out to be traces."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.model.cases import RunSet
from agentdiff_action.readers import ReadOptions
from agentdiff_action.readers.detect import format_of_file
from agentdiff_action.readers.files import load_bytes
from agentdiff_action.readers.format import File
from agentdiff_action.sources.extensions import extension, is_plain_json
from agentdiff_action.sources.finding import Matches

_OUR_REPORT = re.compile(rb'\{\s*"schema_version": ?\d+,\s*"generator": ?"agentdiff-action"')
_FOR_ANY_PURPOSE = (".yaml", ".yml", ".yaml.gz", ".yml.gz")

_log = logging.getLogger(__name__)


def sifted(matches: Matches, contents: Mapping[Path, RunSet]) -> Matches:
    """Less our own reports, and with what merely lies beside the traces passed over.

    Only a file that could not be read is looked at again.
    """
    unread = [file.path for file in matches.files if contents[file.path].problems]
    if unread and not matches.is_one_file:
        kinds_read = {extension(f.path.name) for f in matches.files if contents[f.path].runs}
        reports = {path for path in unread if _OUR_REPORT.match(_bytes_of(path))}
        strangers = [path for path in unread if _is_stranger(path, kinds_read)]
        dropped = reports.union(strangers)
        matches = replace(
            matches,
            files=[file for file in matches.files if file.path not in dropped],
            passed_over=[*matches.passed_over, *strangers],
        )
    for path in matches.passed_over:
        _log.debug("%s is passed over", path)
    return matches


def _is_stranger(path: Path, kinds_read: set[str]) -> bool:
    """Whether a file that could not be read was never meant as a trace."""
    kind = extension(path.name)
    if not kind or is_plain_json(kind):
        return False
    if kind not in kinds_read and any(map(is_plain_json, kinds_read)):
        return True  # such as an application's log, or a browser's HAR file, beside JSON traces
    if kind == ".gz":
        return not _bytes_of(path).lstrip().startswith((b"{", b"["))
    if kind in _FOR_ANY_PURPOSE:
        return not format_of_file(File(path=path, data=_bytes_of(path), options=ReadOptions()))
    return False


def _bytes_of(path: Path) -> bytes:
    try:
        return load_bytes(path)
    except TraceError:
        return b""
