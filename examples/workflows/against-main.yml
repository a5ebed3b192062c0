# Each pull request against main's stored runs. The job that runs the agent can write nothing, and
# the jobs that can write run none of your code. Make `agent-against-main` the required check.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: Agent against main
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
  push:
    branches: [main]
permissions: {}
concurrency: # A push cancels its pull request's older run. Each run on main has a group of its own.
  group: against-main-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  record-agent:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - run: pip install -r requirements.txt
      - uses: org/agentdiff-action/record@v1
        with: { run: pytest evals, repeat: 3 }
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v7
        with: { name: agentdiff-runs, path: agentdiff-runs }

  agent-against-main:
    needs: record-agent
    # Also when recording failed or was cancelled: a required check that is skipped counts as passed.
    if: ${{ always() && github.event_name != 'push' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with: { name: agentdiff-runs, path: agentdiff-runs }
      - uses: org/agentdiff-action@v1
        if: ${{ !cancelled() }} # with no runs, it takes the last verdict out of the comment
        with:
          agent-b: agentdiff-runs
          data-branch: agentdiff-data
          fail-on: recommended
      - name: Fail unless the recording finished
        if: ${{ always() && needs.record-agent.result != 'success' }}
        run: exit 1

  store-baseline:
    needs: record-agent
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: read # to see that a commit merged a pull request, and must not fail again
    steps:
      - uses: actions/download-artifact@v8
        with: { name: agentdiff-runs, path: agentdiff-runs }
      - uses: org/agentdiff-action@v1
        with:
          agent-b: agentdiff-runs
          data-branch: agentdiff-data
          fail-on: recommended
          comment: never
