// Gives each jest test its own case, through the environment's public `handleTestEvent` hook.
"use strict";

const { CaseNames } = require("../node/case_names.cjs");
const { watchEnvironmentOf } = require("../node/environment.cjs");
const { around, quietly, whenLoaded } = require("../node/patching.cjs");
const { Attempt, casesToSkip, isNested, startRunner, suspectRunner } = require("../node/runner.cjs");

function install() {
  suspectRunner("jest", "unknown-version", () => process.env.JEST_WORKER_ID);
  // jest hands each file's environment, of whatever class, to its `testRunner`.
  whenLoaded(/\/jest-circus\/(build\/)?runner\.js$/, (module) => {
    const [owner, name] = module.exports.default ? [module.exports, "default"] : [module, "exports"];
    around(owner, name, (proceed, [, config, environment, , file]) => {
      quietly(() => watchEnvironmentOf(environment.global.process));
      const names = isNested ? undefined : quietly(() => follow(environment, config, file));
      return proceed().catch((error) => {
        if (names) reportFailedImport(names, error);
        throw error;
      });
    });
  });
}

function follow(environment, config, file) {
  const names = new CaseNames(file, config.displayName?.name);
  const tests = new TestEvents(names);
  const handleTestEvent = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    quietly(() => tests[event.name]?.(event, state));
    return handleTestEvent?.(event, state);
  };
  startRunner("jest");
  return names;
}

function reportFailedImport(names, error) {
  new Attempt(names.file, { shared: true }).end("failed", { errors: [error] });
}

/** Has a method for each of jest-circus's events that matters to us. */
class TestEvents {
  #names;
  #attempts = new Map(); // by test

  constructor(names) {
    this.#names = names;
  }

  run_start(_event, state) {
    this.#prepare(state.rootDescribeBlock);
  }

  test_start({ test }) {
    this.#begin(test);
  }

  test_skip({ test }) {
    this.#end(test, "skipped");
  }

  test_todo({ test }) {
    this.#end(test, "skipped");
  }

  test_done({ test }) {
    const passed = test.failing ? "xfailed" : "passed";
    this.#end(test, test.errors.length > 0 ? "failed" : passed);
  }

  #prepare(node) {
    if (node.children) return node.children.forEach((child) => this.#prepare(child));
    if (casesToSkip().has(this.#nameOf(node)) && node.mode !== "todo") node.mode = "skip";
    // jest reads `fn` just before it calls it. A wrapper would show in the stacks of failures.
    let body = node.fn;
    Object.defineProperty(node, "fn", {
      get: () => {
        const attempt = this.#attempts.get(node);
        attempt?.enter();
        return attempt || !node.concurrent ? body : this.#beginningItself(node, body);
      },
      set: (replacement) => (body = replacement),
    });
  }

  // Before jest 30, a concurrent test starts to run ahead of its `test_start`.
  #beginningItself(test, body) {
    return (...args) => {
      this.#begin(test).enter();
      return body(...args);
    };
  }

  #begin(test) {
    if (!this.#attempts.has(test)) this.#attempts.set(test, new Attempt(this.#nameOf(test)));
    return this.#attempts.get(test);
  }

  #end(test, outcome) {
    // An error may come as a pair: what was thrown, and where the test was defined.
    const errors = test.errors.map((error) => (Array.isArray(error) ? error[0] : error));
    this.#attempts.get(test)?.end(outcome, { errors });
    this.#attempts.delete(test);
  }

  #nameOf(test) {
    const titles = [];
    for (let node = test; node.parent; node = node.parent) titles.unshift(node.name);
    return this.#names.of(test, titles);
  }
}

module.exports = { install };
