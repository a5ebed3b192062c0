"""A trajectory in Harbor's Agent Trajectory Interchange Format, alone or as part of a trial."""

from agentdiff_action.json_values import dig
from agentdiff_action.model.run import Run
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.harnesses.common import with_model
from agentdiff_action.readers.harnesses.harbor import trial_around
from agentdiff_action.readers.harnesses.trajectory import (
    is_trajectory,
    measure_trajectories,
    reported_in,
)


def _read(source: Source) -> list[Run]:
    if source.path and (trial := trial_around(source.path)):
        return [trial]
    run = measure_trajectories([source.top], reported_in(source.top))
    return [with_model(run, dig(source.top, "agent", "model_name"))]


FORMAT = Format("atif", lambda source: is_trajectory(source.top), _read)
