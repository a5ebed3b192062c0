"""Run a command against a stand-in for Anthropic's API on loopback: stand_in.py COMMAND...

It gives every question the same answer, and bills a token for each four bytes of the request.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "agents"))

from model_apis import Reply, anthropic_stream
from scripted_model import Handler, Model


class OneAnswer(Handler):
    def answer(self, body: bytes) -> None:
        request = json.loads(body)
        reply = Reply(
            case="any",
            turn=0,
            model=request["model"],
            text="The help pages do not say.",
            calls=[],
            input_tokens=len(body) // 4,
            output_tokens=8,
        )
        self.send(200, *anthropic_stream(reply, request))


def main(*command: str) -> int:
    with Model("evals") as model:
        model.RequestHandlerClass = OneAnswer
        model.start()
        return subprocess.run(command, env=os.environ | model.environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
