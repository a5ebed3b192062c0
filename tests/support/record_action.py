"""The record action, from where its start script hands over."""

import sys

import yaml

from support import ROOT

ACTION = yaml.safe_load((ROOT / "record" / "action.yml").read_text(encoding="utf-8"))
[STEP] = ACTION["runs"]["steps"]
ENTRYPOINT = (sys.executable, "-I", ROOT / "record" / "entrypoint.py")
PYTHON = f"'{sys.executable}'"
TOKEN = "ghs_the_steps_own_token"


def variables_of(**inputs):
    """Return the variables that `action.yml` makes of the inputs."""
    values = {f"inputs.{name}": spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    values |= {"inputs.github-token": TOKEN, "github.action_path": str(ROOT / "record")}
    values |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    return {name: values[source.strip("${} ")] for name, source in STEP["env"].items()}
