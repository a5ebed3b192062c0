# A vitest suite against main's stored runs, with a case for each test. jest and node:test need
# only another `run` line. The evals of examples/vitest run under this workflow as they are.
name: Agent evals in vitest
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
  push:
    branches: [main]
permissions: {}
concurrency: # A push cancels its pull request's older run. Each run on main has a group of its own.
  group: vitest-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  agent-in-vitest:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to store main's runs on the data branch
      pull-requests: write # to comment
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 24 }
      - run: npm install
      - uses: org/agentdiff-action/record@v1
        with: { run: npx vitest run, repeat: 3 }
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: org/agentdiff-action@v1
        with:
          agent-b: agentdiff-runs
          data-branch: agentdiff-data
          fail-on: recommended
