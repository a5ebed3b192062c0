# Optional: gives pull requests from forks the comment that forks-run.yml cannot write. It must be
# on the default branch. It may comment, so it runs none of the fork's code, and takes no `template`
# or `cases` from the artifact.
# Enterprise Server needs older artifact actions: see docs/recipes.md.
name: Comment for forks
on: # zizmor: ignore[dangerous-triggers] the artifact is only read, as data
  workflow_run:
    workflows: [Agent with replay]
    types: [completed]
permissions: {}

jobs:
  comment-for-fork:
    # Other pull requests get their comment from forks-run.yml itself.
    if: >-
      github.event.workflow_run.conclusion != 'cancelled' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: agentdiff-runs
          path: untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: org/agentdiff-action@v1
        if: ${{ !cancelled() }} # with no runs, it takes the last verdict out of the comment
        with:
          agent-b: untrusted
          data-branch: agentdiff-data
          fail-on: recommended
