#!/usr/bin/env bash
# Usage: record_evals.sh FOLDER
# Records the example evals against the scripted model, as they are and with a longer prompt.
# They run in a repository of their own, where the prompt is a file that a cause can point at.
set -euo pipefail
folder=$(mkdir -p "$1" && cd "$1" && pwd)
agents=$(cd "$(dirname "$0")/agents" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/shop/prompts"
cd "$scratch/shop"
cp "$agents"/{plain_agents,shop,test_shop}.py .
git init --quiet

record() {
  git add .
  SHOP_INSTRUCTIONS=$(cat prompts/system.md) python "$agents/scripted_model.py" evals \
    agentdiff-action record "$scratch/$1" --repeat 3 -- pytest -q test_shop.py
  agentdiff-action snapshot "$scratch/$1" "$folder/$1.json"
}

cat > prompts/system.md <<'END'
You answer the customers of an online shop.
Keep each answer short and friendly.
END
record main

cat >> prompts/system.md <<'END'
Before you answer, check the customer's name, the order and the policy, and quote the page that you
relied on, word for word. Never guess a price, a date or an address. If a tool fails, say so, and
try once more with other arguments. End with a question that invites the customer to go on, and
thank them for their patience.
END
record longer-prompt
