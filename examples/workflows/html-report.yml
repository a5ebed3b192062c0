# The ordinary workflow, with the HTML report uploaded unzipped, so that it opens in one click.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: Agent with a report page
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
  push:
    branches: [main]
permissions: {}
concurrency: # A push cancels its pull request's older run. Each run on main has a group of its own.
  group: report-page-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  agent-with-report:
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
        with: { run: pytest evals, repeat: 3 }
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: org/agentdiff-action@v1
        id: agentdiff
        with:
          agent-b: agentdiff-runs
          data-branch: agentdiff-data
          fail-on: recommended
          report-dir: agentdiff-report
      - uses: actions/upload-artifact@v7
        id: page
        if: ${{ !cancelled() && steps.agentdiff.outputs.verdict }} # also when the check is red
        with: { path: agentdiff-report/report.html, archive: false }
      - name: Link the page in the job summary
        if: ${{ !cancelled() && steps.page.outputs.artifact-url }}
        run: echo "[Open the report]($URL)" >>"$GITHUB_STEP_SUMMARY"
        env:
          URL: ${{ steps.page.outputs.artifact-url }}
