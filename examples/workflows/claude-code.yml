# What a change to CLAUDE.md costs: Claude Code runs the same tasks on main and on the pull request.
# evals.sh gives it the tasks, as in examples/claude-code. Make `claude-code-against-main` the
# required check. The job that runs Claude Code can write nothing.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: Claude Code against main
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
  push:
    branches: [main]
permissions: {}
concurrency: # A push cancels its pull request's older run. Each run on main has a group of its own.
  group: claude-code-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  record-claude-code:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      # Pin @anthropic-ai/claude-code in package.json: each release has its own prompt and tools.
      - run: npm ci
      - uses: org/agentdiff-action/record@v1
        with:
          run: PATH="$PWD/node_modules/.bin:$PATH" ./evals.sh
          repeat: 3
          proxy: true
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
      - uses: actions/upload-artifact@v7
        with: { name: agentdiff-runs, path: agentdiff-runs }

  claude-code-against-main:
    needs: record-claude-code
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
        if: ${{ always() && needs.record-claude-code.result != 'success' }}
        run: exit 1

  store-claude-code-baseline:
    needs: record-claude-code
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
