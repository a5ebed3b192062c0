#!/usr/bin/env bash
# Usage: demo.sh [COMPARE OPTIONS]
# Records Claude Code before and after CLAUDE.md grows, and compares the two. It needs
# `agentdiff-action` on PATH, and `claude` too unless you run `npm install` here. The model is a
# stand-in, so it needs no key and costs nothing.
set -euo pipefail
example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/shop"
cd "$scratch/shop"
cp "$example/CLAUDE.md" "$example/evals.sh" .
git init --quiet
git add --all

# The first use of the proxy installs it, which needs your own settings for pip.
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
agentdiff-action record "$scratch/none" --proxy -- true 2>/dev/null || true

# With an empty HOME and environment, Claude Code sees none of your settings or credentials.
record() {
  env -i PATH="$example/node_modules/.bin:$PATH" HOME="$scratch/home" \
    XDG_CACHE_HOME="$XDG_CACHE_HOME" CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
    python3 "$example/stand_in.py" \
    agentdiff-action record "$scratch/$1" --proxy --repeat 3 -- ./evals.sh >/dev/null
}

record main
for number in $(seq 150); do
  echo "- Kettle $number comes in blue, green and red, and holds 1.7 litres." >>CLAUDE.md
done
record longer
agentdiff-action compare "$scratch/main" "$scratch/longer" "$@"
