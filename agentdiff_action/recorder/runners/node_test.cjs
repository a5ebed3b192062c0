// Gives each test of `node:test` its own case. It has no public hook that runs inside a test, but
// each test is an async resource, which `async_hooks` can follow.
"use strict";

const { AsyncResource, createHook } = require("node:async_hooks");
const { CaseNames } = require("../node/case_names.cjs");
const { before, quietly } = require("../node/patching.cjs");
const { Attempt, casesToSkip, isNested, startRunner, suspectRunner } = require("../node/runner.cjs");

const HARNESS = "NativeModule internal/test_runner/harness";
const RAISED = ["testCodeFailure", "hookFailed", "uncaughtException", "unhandledRejection"];

const attempts = new WeakMap(); // by test
const namesByFile = new Map();
let isFollowing = false;

function install() {
  if (isNested || process.versions.bun) return;
  // An async hook slows every promise, so ours waits until the harness sets up its handlers.
  process.on("newListener", function onListener(event) {
    if (event !== "uncaughtException" || !process.moduleLoadList.includes(HARNESS)) return;
    process.off("newListener", onListener);
    suspectRunner("node:test", "unknown-version", () => !isFollowing);
    const init = (_id, type, _trigger, resource) => {
      if (type !== "Test") return;
      hook.disable();
      quietly(() => follow(resource));
    };
    const hook = createHook({ init }).enable();
  });
}

// Both methods return before any test's code runs, so they show in no failure's stack.
function follow(resource) {
  let prototype = Object.getPrototypeOf(resource);
  while (Object.getPrototypeOf(prototype) !== AsyncResource.prototype) {
    prototype = Object.getPrototypeOf(prototype);
  }
  if (!prototype.getRunArgs || !prototype.addReadySubtest) return;
  before(prototype, "getRunArgs", (_args, test) => isTest(test) && begin(test));
  before(prototype, "addReadySubtest", ([test]) => isTest(test) && end(test));
  isFollowing = true;
}

// Suites, hooks and the files of `node --test` are of subclasses.
function isTest(test) {
  return test.constructor.name === "Test" && Boolean(test.parent) && !test.filtered;
}

function begin(test) {
  if (attempts.has(test)) return;
  startRunner("node:test");
  const name = nameOf(test);
  const isParent = (skipped) => skipped.startsWith(`${name} > `);
  // A test with subtests must run, since only then are they known.
  if (casesToSkip().has(name) && ![...casesToSkip()].some(isParent)) {
    test.fn = () => {};
    test.skip();
  }
  attempts.set(test, new Attempt(name));
  bindToAttempt(test);
}

/** Make the test's body run in its attempt's context, with no wrapper around it. */
function bindToAttempt(test) {
  // Up to Node 22, a resource keeps a context that is entered in its scope.
  const carrier = test.runInAsyncScope(() => {
    attempts.get(test).enter();
    return new AsyncResource("agentdiff");
  });
  // Since then, it has the one in which it was made.
  const isFrame = (symbol) => symbol.description === "context_frame";
  const frame = Object.getOwnPropertySymbols(carrier).find(isFrame);
  if (frame) test[frame] = carrier[frame];
}

function end(test) {
  const { failureType, cause } = test.error ?? {};
  // One that never began was cancelled, as when a `before` hook has raised.
  if (!attempts.has(test)) begin(test);
  const attempt = attempts.get(test);
  const errors = RAISED.includes(failureType) && cause instanceof Object ? [cause] : [];
  attempt.end(outcomeOf(test, attempt), { errors });
}

function outcomeOf(test, attempt) {
  const onlyHoldsSubtests = test.error?.failureType === "subtestsFailed" && !attempt.hasActed;
  if (test.skipped || onlyHoldsSubtests) return "skipped";
  if (!test.error) return "passed";
  return test.isTodo || test.passed ? "xfailed" : "failed";
}

function nameOf(test) {
  const titles = [];
  let outermost = test;
  for (let each = test; each.parent; each = each.parent) {
    titles.unshift(each.name);
    outermost = each;
  }
  // Without isolation, all files share one process.
  const isShared = process.execArgv.includes("--test");
  const file = (isShared && outermost.loc?.file) || process.argv[1];
  if (!namesByFile.has(file)) namesByFile.set(file, new CaseNames(file));
  return namesByFile.get(file).of(test, titles);
}

module.exports = { install };
