"""Inspect's logs, as `.json` or as an `.eval` archive. Each sample's epoch is a run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, blocks, dig, mapping, records, text
from agentdiff_action.model.run import Run
from agentdiff_action.readers.format import File, FileFormat, Format, Source
from agentdiff_action.readers.harnesses.common import case_id, verdict
from agentdiff_action.readers.harnesses.inspect_sample import measure_sample
from agentdiff_action.readers.top_level import read_score

if TYPE_CHECKING:
    from agentdiff_action.readers.harnesses.archive import Archive

_HEADERS = ("header.json", "_journal/start.json")  # a log that still runs has only the second
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(?:\.json|(?P<chunked>/sample\.json))", re.DOTALL)
_CHUNK = re.compile(r"(samples/.*/(?:events|messages|attachments))/(\d{1,9})\.json", re.DOTALL)
_SCORE_BY_GRADE = {"c": 1.0, "yes": 1.0, "true": 1.0, "p": 0.5} | dict.fromkeys(
    ("i", "n", "no", "false"), 0.0
)
_NO_MODEL = "none/none"  # the agent chose its own


def _matches(source: Source) -> bool:
    spec = source.top.get("eval")
    return isinstance(spec, dict) and "task" in spec and "model" in spec


def _read(source: Source) -> list[Run]:
    return _runs(source.top, records(source.top.get("samples"), "samples"))


def _is_archive(file: File) -> bool:
    if not file.data.startswith(b"PK\x03\x04"):
        return False
    return file.path.suffix == ".eval" or any(name.encode() in file.data for name in _HEADERS)


def _read_archive(file: File) -> list[Run]:
    from agentdiff_action.readers.harnesses.archive import Archive  # `zipfile` is slow to import

    archive = Archive(file.data)
    header = next((name for name in _HEADERS if name in archive.names), None)
    if header is None:
        raise TraceError("is an archive, but no Inspect log; unpack it, and name the traces in it")
    return _runs(mapping(archive.json(header)), _samples_in(archive))


def _samples_in(archive: "Archive") -> Iterator[Json]:
    """Yield the samples one at a time, so that only one is in memory."""
    chunks: dict[str, dict[int, str]] = defaultdict(dict)  # by sequence, then by the first index
    for name in archive.names:
        if chunk := _CHUNK.fullmatch(name):
            chunks[chunk[1]][int(chunk[2])] = name

    def joined(sequence: str) -> list[object]:
        parts = [archive.json(name) for _, name in sorted(chunks[sequence].items())]
        if not all(isinstance(part, list) for part in parts):
            raise TraceError("has a sample whose chunks are no lists; copy the log, unedited")
        return [item for part in parts for item in part]

    for name in archive.names:
        if not (found := _SAMPLE.fullmatch(name)):
            continue
        sample = mapping(archive.json(name))
        if found["chunked"]:
            folder = name.removesuffix(found["chunked"])
            attachments = enumerate(joined(f"{folder}/attachments"))
            sample |= {
                "events": joined(f"{folder}/events"),
                "messages": joined(f"{folder}/messages"),
                "attachments": {str(index): content for index, content in attachments},
            }
        yield sample


def _runs(header: Json, samples: Iterable[Json]) -> list[Run]:
    spec = mapping(header.get("eval"))
    model = text(spec.get("model"))
    solvers = [text(step.get("solver")) for step in blocks(dig(header, "plan", "steps"))]
    numbered = []
    for sample in samples:
        values = {
            name: dig(score, "value") for name, score in mapping(sample.get("scores")).items()
        }
        run = replace(
            measure_sample(sample),
            case=case_id(sample.get("id"), "id"),
            agent="" if model == _NO_MODEL else model,
            variant="+".join(solvers),
            task_set=text(spec.get("task")),
        )
        numbered.append((read_score(sample.get("epoch")) or 0, run, values))
    if not numbered:
        raise TraceError(
            "is an Inspect log without samples; check that the eval ran, and logs its samples"
        )
    # An archive lists them as they finished. Shorter ids go first, so that numbers are in order.
    numbered.sort(key=lambda each: (len(each[1].case), each[1].case, each[0]))
    scorer = _main_scorer(header, [name for _, _, values in numbered for name in values])
    key = text(dig(spec, "headline_metric", "score"))
    return [_graded(run, values.get(scorer), key) for _, run, values in numbered]


def _main_scorer(header: Json, used: list[str]) -> str:
    """Return the task's headline scorer, else its first.

    A log that was scored again may lack them.
    """
    preferred = [
        dig(header, "eval", "headline_metric", "scorer"),
        *(scorer.get("name") for scorer in blocks(dig(header, "eval", "scorers"))),
        *(result.get("scorer") for result in blocks(dig(header, "results", "scores"))),
        *used,
    ]
    return next((name for name in preferred if name in used), "")


def _graded(run: Run, value: object, key: str) -> Run:
    if isinstance(value, dict):  # several scores, of which only `key` is the grade
        value = next(iter(value.values())) if len(value) == 1 else value.get(key)
    score = _SCORE_BY_GRADE.get(text(value).lower())
    if score is not None:
        return replace(run, success=score == 1, score=score)
    score = read_score(value)
    return replace(run, success=verdict(score), score=score)


FORMATS = (
    Format("inspect", _matches, _read),
    FileFormat("inspect", _is_archive, _read_archive, extensions=(".eval",)),
)
