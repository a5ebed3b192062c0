// Which runner, test and case the running code belongs to. The last two follow the async context,
// so that concurrent tasks keep their own calls.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");

// A scope is `{test, assignment}`. A test is `{id, hasEnded, assignment}`. An assignment is
// `{value}`, for one value of AGENTDIFF_CASE; a test keeps the latest that was made inside it.
const scopes = new AsyncLocalStorage();

const { AGENTDIFF_RUNNER, AGENTDIFF_TEST, AGENTDIFF_TEST_CASE } = process.env;
const inheritedTest = AGENTDIFF_TEST && {
  id: AGENTDIFF_TEST,
  assignment: AGENTDIFF_TEST_CASE ? { value: AGENTDIFF_TEST_CASE } : undefined,
};
let runner = AGENTDIFF_RUNNER ?? "";
let latestAssignment; // outside any test

/** Return the scope of the running code. What a test left running belongs to it no longer. */
function currentScope() {
  const scope = scopes.getStore() ?? { test: inheritedTest };
  return scope.test?.hasEnded ? {} : scope;
}

/** Give the rest of this async context to a test. Unlike `run`, this adds no frame to a stack. */
function enterTest(test) {
  scopes.enterWith({ test });
}

function assignCase(value, earlierValue) {
  const { test } = currentScope();
  const assignment = { value };
  latestAssignment ??= { value: earlierValue }; // it holds again once the test has ended
  if (test) test.assignment = assignment;
  else latestAssignment = assignment;
  scopes.enterWith({ test, assignment });
}

/** Return the assignment to AGENTDIFF_CASE that holds here, if there has been one. */
function currentAssignment() {
  const { test, assignment } = currentScope();
  return assignment ?? test?.assignment ?? latestAssignment;
}

/** Return the case that was named inside the running test, or "". */
function caseNamedInTest() {
  const { test, assignment } = currentScope();
  return (test && (assignment ?? test.assignment)?.value) || "";
}

module.exports = {
  assignCase,
  caseNamedInTest,
  currentAssignment,
  currentRunner: () => runner,
  currentTest: () => currentScope().test,
  enterTest,
  setRunner: (id) => (runner = id),
};
