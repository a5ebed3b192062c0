name: AgentDiff A/B
description: Which of two agents runs the same tasks more efficiently, is it real, and why? One sticky PR comment, no LLM judge.
branding:
  icon: bar-chart-2
  color: blue

inputs:
  agent-a:
    description: Agent A's traces, as a file, a folder or a glob pattern. The baseline, for the gates.
  agent-b:
    description: Agent B's traces, as a file, a folder or a glob pattern.
  cases:
    description: Instead of agent-a and agent-b, a YAML list of name, agent-a and agent-b, inline or as a file's path.
  agents:
    description: Instead of agent-a and agent-b, three or more agents to rank, as YAML of label and traces (the baseline first), or one harness file that holds them all.
  label-a:
    description: A's name in the comment and the HTML report. Empty is the default branch's name against a stored baseline, else A.
  label-b:
    description: B's name in the comment and the HTML report. Empty is "this PR" against a stored baseline, else B.
  working-directory:
    description: Where every relative path starts.
    default: .
  format:
    description: The name of the reader to use, where detection would be wrong. Empty goes by each file's content.
  case-from:
    description: The attribute or field that names each run's case, in a file of several traces or conversations.
  watch:
    description: The measures that the gates look at, from steps, wasted, tokens, latency, bad-runs, cost and score. Empty is the first five, or cost and bad-runs when fail-on is recommended.
  budget:
    description: Limits for any one run of B, such as cost=$0.20, tokens=50k, steps=30, latency=60s.
  tolerance:
    description: Near values are equal. 5% for all measures, or tokens=2%, latency=20%, latency=500ms. Empty is 0%, or 5% when fail-on is recommended.
  fail-on:
    description: The conditions that fail the step, from error, over-budget, regression, growth, spike, worse, broke, unpaired, a-wins and b-wins, or never. For a required check, use recommended.
    default: error, over-budget
  prices:
    description: "Prices to add or override, in dollars a million tokens, as YAML or a file's path: my-model: {input: 0.2, cached: 0.02, output: 0.8}."
  workers:
    description: How many threads may read files, which helps on a network drive. Empty is sequential.
  template:
    description: Path of a Jinja template for the comment and the job summary.
  report-dir:
    description: Where to write report.md, report.json and report.html. Empty writes nothing.
  data-branch:
    description: A branch that keeps B's runs for each commit of the default branch. With it, agent-a may be left out.
  baseline:
    description: A commit, tag or branch whose stored runs are A, in place of the nearest.
  comment:
    description: always, on-failure or never.
    default: always
  comment-key:
    description: One sticky comment is kept per key. Any key but the default shows as the comment's title.
    default: default
  pr-number:
    description: Overrides the pull request found from the event.
  job-summary:
    description: Whether to write the job summary.
    default: "true"
  github-token:
    description: The token for the comment and the data branch.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail or inconclusive, whether or not the step fails on it.
  accepted:
    description: true if the label agentdiff-accept kept a failed or inconclusive check from failing the step, else false.
  winner:
    description: a, b or tie. Empty if no case was scored.
  wins-a:
    description: The number of cases that A won.
  wins-b:
    description: The number of cases that B won.
  ties:
    description: The number of tied cases.
  errors:
    description: The number of cases that could not be read.
  unpaired:
    description: The number of cases with a trace on one side only.
  regressions:
    description: The watched measures in which B is really worse, comma-separated.
  best:
    description: With agents, the label that ranks first.
  comment-url:
    description: The comment's address. Empty if none was written.

runs:
  using: docker
  image: Dockerfile
