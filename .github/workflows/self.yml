name: The action on its own pull requests
on: pull_request
permissions: {}
concurrency:
  group: self-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  demo:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: ./ # zizmor: ignore[self-repository] the pull request's own checkout is under test
        with:
          agent-a: examples/runs/crewai_*.json
          agent-b: examples/runs/langgraph_*.json
          label-a: CrewAI
          label-b: LangGraph
          tolerance: latency=20%
          fail-on: error, unpaired, b-wins
