"""Our own run files: straight from their bytes, or parsed if they were saved again another way."""

from typing import Final

from agentdiff_action import runfile
from agentdiff_action.model.run import Run
from agentdiff_action.readers.format import File, FileFormat, Format, Source

NAME: Final = "agentdiff-runs"


def _matches_bytes(file: File) -> bool:
    return runfile.is_run_file(file.data)


def _read_bytes(file: File) -> list[Run]:
    return runfile.decode(file.data)


def _matches(source: Source) -> bool:
    return runfile.VERSION_KEY in source.top


def _read(source: Source) -> list[Run]:
    return runfile.from_document(source.top)


FORMATS = (FileFormat(NAME, _matches_bytes, _read_bytes), Format(NAME, _matches, _read))
