# A comment and a history for each agent in a monorepo. The baseline is found across the commits
# that the path filter skips. Drop the filter to make this a required check, or pull requests that
# it skips wait forever. against-main.yml shows how to keep write access from the agent's job.
name: Agents
on:
  pull_request:
    paths: [agents/**]
  merge_group: # a merge queue waits for every required check
  push:
    branches: [main]
    paths: [agents/**]
permissions: {}
concurrency: # A push cancels its pull request's older run. Each run on main has a group of its own.
  group: monorepo-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  monorepo-agent:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        agent: [billing, support]
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - run: pip install -r requirements.txt
        working-directory: agents/${{ matrix.agent }}
      - uses: org/agentdiff-action/record@v1
        with:
          run: pytest evals
          repeat: 3
          working-directory: agents/${{ matrix.agent }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: org/agentdiff-action@v1
        # A recording that failed replaces a pull request's verdict, and becomes no baseline.
        if: ${{ success() || (!cancelled() && github.event_name != 'push') }}
        with:
          working-directory: agents/${{ matrix.agent }}
          agent-b: agentdiff-runs
          data-branch: agentdiff-data
          comment-key: ${{ matrix.agent }}
          comment: on-failure
          fail-on: recommended
