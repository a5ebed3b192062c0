#!/usr/bin/env bash
# Gives Claude Code each task once. Run it under `agentdiff-action record --proxy`.
set -euo pipefail

# On Linux, the proxy gives each call to the AGENTDIFF_CASE of the process that made it.
ask() {
  AGENTDIFF_CASE=$1 claude --print --model claude-haiku-4-5 --max-turns 10 "$2" </dev/null
}

ask returns "How long do customers have to return a kettle?"
ask shipping "Which countries do we ship to?"
