# The ordinary workflow plus replay. A pull request calls the model only for the cases that it
# changed. One from a fork has no key, so those cases are estimated, and its result is in the job
# summary. Whoever can read the repository can read the stored replies.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: Agent with replay
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
  push:
    branches: [main]
permissions: {}
concurrency: # A push cancels its pull request's older run. Each run on main has a group of its own.
  group: with-replay-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  agent-with-replay:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - run: pip install -r requirements.txt
      - uses: org/agentdiff-action/record@v1
        with: { run: pytest evals, repeat: 3, data-branch: agentdiff-data, store-replies: true }
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v7 # only for forks-comment.yml
        if: github.event.pull_request.head.repo.fork
        with: { name: agentdiff-runs, path: agentdiff-runs/*.json }
      - uses: org/agentdiff-action@v1
        with: { agent-b: agentdiff-runs, data-branch: agentdiff-data, fail-on: recommended }
