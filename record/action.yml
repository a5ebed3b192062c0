name: AgentDiff record
description: Run your evals unchanged, and save each case's model calls as names and numbers for AgentDiff A/B to compare.
branding:
  icon: disc
  color: blue

inputs:
  run:
    description: The script that runs your agent or its evals, such as pytest evals. It runs in bash, with -e and -o pipefail.
    required: true
  repeat:
    description: How many times to run it.
    default: "1"
  case:
    description: The case of the calls that no test makes. Empty is AGENTDIFF_CASE, else main.
  ignore-model:
    description: Patterns of models to leave out, such as a judge. One to a line, or comma-separated.
  path:
    description: The folder that the run files are added to.
    default: agentdiff-runs
  working-directory:
    description: Where the script runs, and where a relative path starts.
    default: .
  proxy:
    description: Also record programs that are not Python, Node or Bun, such as Claude Code, Codex or curl, through a local proxy.
    default: "false"
  proxy-host:
    description: Model hosts of your own for the proxy to read. One to a line, or comma-separated. Implies proxy.
  store-replies:
    description: Keep the model's replies, so that pull requests can replay them. A reply can quote anything that the model saw, and whoever can read the repository can read it.
    default: "false"
  data-branch:
    description: The compare step's data-branch. A pull request then replays the baseline's stored replies, and only changed cases call the model.
  comment-key:
    description: The compare step's comment-key, where several suites share the data branch.
    default: default
  live:
    description: Which cases call the real model when replaying. One of changed, never and always. With never, or with no key, changed cases are estimated.
    default: changed
  max-cost:
    description: Refuse further model calls once the step has spent this many US dollars.
  github-token:
    description: Reads the data branch. The script never gets it.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGENTDIFF_INPUT_RUN: ${{ inputs.run }}
        AGENTDIFF_INPUT_REPEAT: ${{ inputs.repeat }}
        AGENTDIFF_INPUT_CASE: ${{ inputs.case }}
        AGENTDIFF_INPUT_IGNORE_MODEL: ${{ inputs.ignore-model }}
        AGENTDIFF_INPUT_PATH: ${{ inputs.path }}
        AGENTDIFF_INPUT_PROXY: ${{ inputs.proxy }}
        AGENTDIFF_INPUT_PROXY_HOST: ${{ inputs.proxy-host }}
        AGENTDIFF_INPUT_STORE_REPLIES: ${{ inputs.store-replies }}
        AGENTDIFF_INPUT_DATA_BRANCH: ${{ inputs.data-branch }}
        AGENTDIFF_INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        AGENTDIFF_INPUT_LIVE: ${{ inputs.live }}
        AGENTDIFF_INPUT_MAX_COST: ${{ inputs.max-cost }}
        AGENTDIFF_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        AGENTDIFF_ACTION_PATH: ${{ github.action_path }}
      # With exec, the signal that cancels a job reaches the recorder.
      run: exec bash "$AGENTDIFF_ACTION_PATH/start.sh"
