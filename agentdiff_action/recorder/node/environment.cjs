// Makes `process.env` follow the async context. AGENTDIFF_CASE belongs to the task that set it,
// and a child process inherits the test that started it.
"use strict";

const { MessagePort } = require("node:worker_threads");
const context = require("./context.cjs");
const { around, quietly } = require("./patching.cjs");

const CASE = "AGENTDIFF_CASE";
const TEST_VARIABLES = new Map([
  ["AGENTDIFF_RUNNER", context.currentRunner],
  ["AGENTDIFF_TEST", () => context.currentTest()?.id ?? ""],
  ["AGENTDIFF_TEST_CASE", context.caseNamedInTest],
]);

const realEnvironment = process.env;
const proxies = new WeakSet();
let agentProcess = process;

function install() {
  watchEnvironmentOf(process);
  if (globalThis.structuredClone) around(globalThis, "structuredClone", cloneWithoutProxies);
  around(MessagePort.prototype, "postMessage", cloneWithoutProxies);
}

/** Watch the `process` that the agent's code sees. Under jest, that is a copy. */
function watchEnvironmentOf(owner) {
  let lastAssigned = owner.env[CASE];
  const noteAssignment = (env, name) => {
    if (name === CASE) {
      context.assignCase(env[CASE], lastAssigned);
      lastAssigned = env[CASE];
    }
    return true;
  };
  // Node allows no accessor on `process.env`, so only a proxy can see an assignment.
  owner.env = new Proxy(owner.env, {
    get(env, name) {
      const value = env[name];
      if (name === CASE) {
        const wasSetBehindProxy = value !== lastAssigned;
        const assignment = wasSetBehindProxy ? undefined : context.currentAssignment();
        return assignment ? assignment.value : value;
      }
      return value !== undefined && TEST_VARIABLES.has(name) ? TEST_VARIABLES.get(name)() : value;
    },
    set: (env, name, value) => Reflect.set(env, name, value) && noteAssignment(env, name),
    deleteProperty: (env, name) => Reflect.deleteProperty(env, name) && noteAssignment(env, name),
  });
  proxies.add(owner.env);
  agentProcess = owner;
}

/** Make the test's variables a part of the environment, and so of every copy of it. */
function exportTestVariables() {
  for (const [name, read] of TEST_VARIABLES) process.env[name] = agentProcess.env[name] = read();
}

/** Return the variables that tell a child where it belongs. */
function variablesForChild() {
  const names = [CASE, ...TEST_VARIABLES.keys()].filter((name) => name in agentProcess.env);
  return Object.fromEntries(names.map((name) => [name, agentProcess.env[name]]));
}

/** Return what `work` returns, with a child's variables where native code can read them. */
function withRealVariables(work) {
  const variables = Object.entries(variablesForChild());
  const earlier = variables.map(([name]) => [name, realEnvironment[name]]);
  setRealVariables(variables);
  try {
    return work();
  } finally {
    setRealVariables(earlier);
  }
}

function setRealVariables(entries) {
  for (const [name, value] of entries) {
    if (value === undefined) delete realEnvironment[name];
    else realEnvironment[name] = value;
  }
}

/** Return the fields that tell `record` where a call or a child belongs, and mark that test. */
function currentOwner() {
  const test = context.currentTest();
  if (test) test.hasActed = true;
  return {
    case: test ? context.caseNamedInTest() : String(agentProcess.env[CASE] ?? ""),
    test: test?.id ?? "",
    runner: context.currentRunner(),
  };
}

// `process.env` can be sent to a worker, and a proxy cannot.
function cloneWithoutProxies(proceed, [value, ...rest]) {
  try {
    return proceed();
  } catch (error) {
    const plain = error?.name === "DataCloneError" && quietly(() => withoutProxies(value));
    if (!plain) throw error;
    return proceed([plain, ...rest]);
  }
}

function withoutProxies(value) {
  if (proxies.has(value)) return { ...value };
  if (Array.isArray(value)) return value.map(withoutProxies);
  if (value?.constructor?.name !== "Object") return value;
  const entries = Object.entries(value).map(([name, item]) => [name, withoutProxies(item)]);
  return Object.fromEntries(entries);
}

module.exports = {
  currentOwner,
  exportTestVariables,
  install,
  variablesForChild,
  watchEnvironmentOf,
  withRealVariables,
};
