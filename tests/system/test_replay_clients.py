"""Replay from end to end in Node and through the proxy. Needs Node and curl."""

import os
import subprocess
from pathlib import Path

import pytest
from support import save
from support.recorded import RECORD
from support.replaying import KEY, Provider, stored_bytes

from agentdiff_action import runfile

# Each sends, for each case, the request in the file of that name.
NODE_TESTS = """
const { test, describe } = require("node:test");
const { readFileSync } = require("fs");
const url = process.env.OPENAI_BASE_URL + "/chat/completions";
const headers = { Authorization: "Bearer " + process.env.OPENAI_API_KEY };
const clients = {
  fetch: async (body) => (await fetch(url, { method: "POST", headers, body })).text(),
  http: (body) => new Promise((resolve) => {
    const options = { method: "POST", headers };
    require("http").request(url, options, (reply) => reply.resume().on("end", resolve)).end(body);
  }),
};
describe("shop", { concurrency: true }, () => {
  for (const name of ["refund", "return"]) {
    test(name, async () => void (await clients[process.env.CLIENT](readFileSync(name, "utf8"))));
  }
});
"""
CURL_SCRIPT = """
for name in refund return; do
  AGENTDIFF_CASE=$name curl --silent --fail --output /dev/null --data @$name \\
    --header "Content-Type: application/json" --header "Authorization: Bearer $OPENAI_API_KEY" \\
    "$OPENAI_BASE_URL/chat/completions"
done
"""
COMMANDS = {
    "fetch": ("--", "node", "--test", "shop.test.cjs"),
    "http": ("--", "node", "--test", "shop.test.cjs"),
    "curl": ("--proxy", "--", "sh", "-e", "shop.sh"),
}


def save_request(case, repeats=100):
    rules = {"role": "system", "content": "Follow the SECRET rules. " * repeats}
    save(case, {"model": "gpt-4.1", "messages": [rules, {"role": "user", "content": case}]})


@pytest.mark.parametrize("client", COMMANDS)
def test_only_the_changed_case_is_run_live_or_estimated(client):
    save("shop.test.cjs", NODE_TESTS)
    save("shop.sh", CURL_SCRIPT)

    def record(folder, *options, key=KEY):
        """Return each case's source, in the order of their names, and the provider's calls."""
        provider.calls.clear()
        given = {"OPENAI_BASE_URL": f"{provider.url}/v1", "OPENAI_API_KEY": key, "CLIENT": client}
        command = [*RECORD, folder, *options, *COMMANDS[client]]
        done = subprocess.run(command, env=environment | given, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        files = Path(folder).glob("*.json")
        runs = [run for file in files for run in runfile.decode(file.read_bytes())]
        return [run.source for run in sorted(runs, key=lambda run: run.case)], len(provider.calls)

    environment = {name: value for name, value in os.environ.items() if "_KEY" not in name}
    with Provider() as provider:
        save_request("refund")
        save_request("return")
        assert record("main", "--store-replies") == (["live", "live"], 2)
        assert b"SECRET" not in stored_bytes()
        assert record("same", "--replay", "main", key="") == (["unchanged", "unchanged"], 0)
        save_request("return", repeats=200)
        assert record("keyless", "--replay", "main", key="") == (["unchanged", "estimated"], 0)
        assert record("changed", "--replay", "main") == (["unchanged", "live"], 1)
        provider.shutdown()
