"""Commands where loopback is the only network, so that no SDK reaches anything else."""

import subprocess
import sys

from support.recorded import AGENTS

OFFLINE = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
_WITH_MODEL = f"""
import json, os, subprocess, sys
sys.path.insert(0, {str(AGENTS)!r})
from scripted_model import Model
with Model("evals", seconds_per_turn=0) as model:
    model.start()
    environment = {{"PATH": os.environ["PATH"], "HOME": os.getcwd(), "MODEL_URL": model.url}}
    status = subprocess.call(sys.argv[1:], env=environment | model.environment)
json.dump([vars(reply) for reply in model.ledger], open("ledger.json", "w"))
sys.exit(status)
"""


def run_offline(*command):
    """Run a command that must succeed against a scripted model, whose calls go to ledger.json."""
    command = [*OFFLINE, sys.executable, "-c", _WITH_MODEL, *command]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done
