# Docker actions run on Linux alone. Elsewhere the CLI gives the same report and the same gates.
# baseline.json is committed, and made by `agentdiff-action snapshot`.
name: Agents on macOS and Windows
on:
  pull_request:
  merge_group: # a merge queue waits for every required check
permissions:
  contents: read

jobs:
  agent-with-cli:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - run: pip install -r requirements.txt git+https://github.com/org/agentdiff-action@v1
      - run: agentdiff-action record runs --repeat 3 -- pytest evals || test $? = 1 # a failed eval is a bad run
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - run: agentdiff-action compare baseline.json runs --fail-on recommended --report-dir report
      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: cat report/report.md >>"$GITHUB_STEP_SUMMARY"
