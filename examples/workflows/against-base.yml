# Both sides in one job. It costs twice as much as stored runs do, but it needs no data branch,
# and the two latencies come from one machine.
name: Agent against its base
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
permissions: {}
concurrency:
  group: against-base-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  agent-against-base:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with: { path: pr, fetch-depth: 2, persist-credentials: false }
      # The merge commit's first parent. The event's base commit can be an older one.
      - run: git -C pr worktree add ../base HEAD^1
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - name: Install each side in an environment of its own
        run: |
          for side in base pr; do
            python -m venv "$side/.venv"
            "$side/.venv/bin/pip" install -r "$side/requirements.txt"
          done
      - uses: org/agentdiff-action/record@v1
        with: { run: .venv/bin/pytest evals, repeat: 3, working-directory: base }
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: org/agentdiff-action/record@v1
        if: ${{ !cancelled() }} # this may be the change that fixes the base
        with: { run: .venv/bin/pytest evals, repeat: 3, working-directory: pr }
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - uses: org/agentdiff-action@v1
        if: ${{ !cancelled() }} # a crash is a result too
        with:
          agent-a: base/agentdiff-runs
          agent-b: pr/agentdiff-runs
          label-a: base
          label-b: this PR
          fail-on: recommended
          watch: cost, bad-runs, latency
          tolerance: 5%, latency=20%
