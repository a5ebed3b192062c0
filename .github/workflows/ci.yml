name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make test test-slow

  record:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: pip install requests
      - name: Start the scripted model
        working-directory: examples/agents
        run: |
          python scripted_model.py evals bash -c 'env | grep ^OPENAI_ >model.env; sleep 600' &
          until [ -s model.env ]; do sleep 1; done
      - uses: ./record # zizmor: ignore[self-repository] the pull request's own checkout is under test
        with:
          working-directory: examples/agents
          run: set -a; source model.env; python plain_agents.py requests lookup

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - run: make lint lint-workflows ACTIONLINT="go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.7"

  container:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - run: make test-container
