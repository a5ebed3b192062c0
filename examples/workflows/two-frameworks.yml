# Two frameworks on the same tasks. The evals read FRAMEWORK to choose their agent.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: CrewAI against LangGraph
on: pull_request
permissions: {}
concurrency:
  group: two-frameworks-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  compare-frameworks:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.13" }
      - run: pip install -r requirements.txt
      - uses: org/agentdiff-action/record@v1
        with: { run: pytest evals, repeat: 3, path: runs/crewai }
        env:
          FRAMEWORK: crewai
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: org/agentdiff-action/record@v1
        if: ${{ !cancelled() }} # a crash is a result too
        with: { run: pytest evals, repeat: 3, path: runs/langgraph }
        env:
          FRAMEWORK: langgraph
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - uses: org/agentdiff-action@v1
        if: ${{ !cancelled() }}
        with:
          agent-a: runs/crewai
          agent-b: runs/langgraph
          label-a: CrewAI
          label-b: LangGraph
          tolerance: latency=10%
          report-dir: agentdiff-report
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: agentdiff-report
          path: agentdiff-report
