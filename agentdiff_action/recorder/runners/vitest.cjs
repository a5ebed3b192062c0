// Gives each vitest test its own case, through the public hooks of vitest's `VitestRunner`.
// evalite runs on vitest, with a test for each row of its data.
"use strict";

const vm = require("node:vm");
const { CaseNames } = require("../node/case_names.cjs");
const { around, before, quietly } = require("../node/patching.cjs");
const { Attempt, casesToSkip, isNested, startRunner, suspectRunner } = require("../node/runner.cjs");

const WORKER_STATE = "__vitest_worker__";
const RUNNER_PROPERTIES = ["moduleRunner", "__vitest_executor"]; // since vitest 4, and before

const namesByFile = new WeakMap();
const running = new Map(); // by test: its attempt, and how many errors the earlier ones left

function install() {
  if (isNested || !process.env.VITEST) return;
  suspectRunner("vitest", "unknown-version", () => process.env.VITEST_WORKER_ID);
  findRunner(Object);
}

// Only the configuration can name a runner. But a worker defines a property on the one it makes.
function findRunner(objectClass) {
  before(objectClass, "defineProperty", ([target, name]) => {
    if (RUNNER_PROPERTIES.includes(name) && target.importFile) addHooks(target);
    const isSandbox = name === WORKER_STATE && target !== globalThis; // of a `vm` pool
    if (isSandbox) findRunner(vm.runInContext("Object", target));
  });
}

function addHooks(runner) {
  const on = (hook, observer) => {
    runner[hook] ??= () => {};
    around(runner, hook, (proceed, [task]) => {
      quietly(() => observer(task));
      return proceed();
    });
  };
  startRunner("vitest");
  on("onBeforeRunSuite", nameAndSelect);
  on("onBeforeRunTask", endSkipped);
  on("onBeforeTryTask", beginAttempt);
  on("onAfterRunTask", endAttempt);
  on("onAfterRunSuite", endSkipped);
  on("onAfterRunFiles", (files) => files.forEach(reportFailedSetUp));
}

/** Name a suite's tests in the order of the file, and skip those that `record` does not want. */
function nameAndSelect(task) {
  if (task.tasks) return task.tasks.forEach(nameAndSelect);
  if (!casesToSkip().has(nameOf(task)) || task.mode === "todo") return;
  task.mode = "skip";
  task.result = { state: "skip" }; // the reporters have been told its mode already
}

function nameOf(task) {
  const file = task.file ?? task;
  if (!namesByFile.has(file)) namesByFile.set(file, new CaseNames(file.filepath, file.projectName));
  const titles = [];
  for (let each = task; each && !each.filepath; each = each.suite) titles.unshift(each.name);
  const names = namesByFile.get(file);
  return task === file ? names.file : names.of(task, titles.filter(Boolean));
}

function beginAttempt(test) {
  endAttempt(test); // the one before, if this is a retry or a repeat
  const attempt = new Attempt(nameOf(test));
  running.set(test, { attempt, earlierErrors: test.result.errors?.length ?? 0 });
  attempt.enter();
}

function endAttempt(test) {
  if (!running.has(test)) return;
  const { attempt, earlierErrors } = running.get(test);
  running.delete(test);
  const errors = test.result.errors?.slice(earlierErrors) ?? [];
  attempt.end(outcomeOf(test, errors), { errors, score: scoreOf(test) });
}

// No hook is called for a test that skips itself.
function endSkipped() {
  for (const test of running.keys()) if (test.result.state === "skip") endAttempt(test);
}

function outcomeOf(test, errors) {
  if (test.result.state === "skip") return "skipped";
  if (errors.length > 0) return "failed";
  return test.fails ? "xfailed" : "passed";
}

/** Return `task.meta.score`, or the score that vitest-evals or evalite gave. */
function scoreOf({ meta, annotations = [] }) {
  const events = annotations.map(({ message }) => quietly(() => JSON.parse(message)));
  const scores = events.findLast((event) => event?.type === "RESULT_SUBMITTED")?.result.scores;
  if (scores?.length) return scores.reduce((sum, { score }) => sum + score, 0) / scores.length;
  return meta?.score ?? meta?.eval?.avgScore;
}

/** Report a file that could not be imported, or a `beforeAll` that raised: no test has failed. */
function reportFailedSetUp(suite) {
  const errors = suite.result?.errors;
  if (errors?.length) new Attempt(nameOf(suite), { shared: true }).end("failed", { errors });
  suite.tasks.filter((task) => task.tasks).forEach(reportFailedSetUp);
}

module.exports = { install };
