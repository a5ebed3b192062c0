# Two models, with their trials in parallel jobs, and one job that compares them all.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: Compare two models
on: pull_request
permissions: {}
concurrency:
  group: two-models-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  record-model:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        model: [gpt-4.1, gpt-4.1-mini]
        trial: [1, 2, 3]
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - run: pip install -r requirements.txt
      - uses: org/agentdiff-action/record@v1
        with:
          run: pytest evals
          path: runs/${{ matrix.model }}
        env:
          MODEL: ${{ matrix.model }} # for your agent to read
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: runs-${{ matrix.model }}-${{ matrix.trial }}
          path: runs

  compare-models:
    needs: record-model
    if: ${{ always() }} # a job that is skipped counts as passed
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with: { pattern: runs-*, merge-multiple: true, path: runs }
      - uses: org/agentdiff-action@v1
        with:
          agent-a: runs/gpt-4.1
          agent-b: runs/gpt-4.1-mini
          label-a: gpt-4.1
          label-b: gpt-4.1-mini
      - name: Fail unless every recording finished
        if: ${{ always() && needs.record-model.result != 'success' }}
        run: exit 1
