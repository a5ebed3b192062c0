// What the test runners have in common: each attempt at a test, from its start to its result.
"use strict";

const { readFileSync } = require("node:fs");
const { tell } = require("./channel.cjs");
const context = require("./context.cjs");
const { exportTestVariables } = require("./environment.cjs");
const { describeCrash } = require("./crashes.cjs");
const { quietly } = require("./patching.cjs");

// A runner that a test starts is a part of that test.
const isNested = context.currentRunner() !== "";
const skipListPath = process.env.AGENTDIFF_ONLY;
const suspects = [];
let skippedCases;

function randomId() {
  return require("node:crypto").randomBytes(8).toString("hex");
}

/** Tell `record` that this process runs tests. With a `problem`, it will name none. */
function startRunner(name, problem = "") {
  if (context.currentRunner() === "") {
    context.setRunner(randomId());
    tell("runner", { runner: context.currentRunner(), name, selects: !problem, problem });
  }
  exportTestVariables();
}

/** Register a runner that has `problem` if `isRunning()` at a call, though it has not started. */
function suspectRunner(name, problem, isRunning) {
  suspects.push({ name, problem, isRunning });
}

/** Tell `record` if a call that has no case was made under a runner that we could not follow. */
function reportSilentRunner(owner) {
  if (owner.runner || owner.case) return;
  const found = suspects.splice(0).find(({ isRunning }) => quietly(isRunning));
  if (!found) return;
  tell("runner", { runner: randomId(), name: found.name, problem: found.problem });
}

/** Return the names of the cases that `record` asks us to skip. */
function casesToSkip() {
  const read = () => JSON.parse(readFileSync(skipListPath, "utf8")).skip;
  skippedCases ??= new Set(skipListPath ? quietly(read) : []);
  return skippedCases;
}

class Attempt {
  id = randomId();
  hasActed = false; // it has made a call, or started a program that may make some
  hasEnded = false;

  /** With `shared`, it is set-up that several tests share. */
  constructor(name, { shared = false } = {}) {
    tell("test", { runner: context.currentRunner(), test: this.id, case: name, shared });
  }

  /** Give the rest of this async context to the attempt. */
  enter() {
    context.enterTest(this);
  }

  /** Report the result. `errors` are what the test threw, failed assertions included. */
  end(outcome, { errors = [], score } = {}) {
    if (this.hasEnded) return;
    this.hasEnded = true;
    const isNumber = Number.isFinite(score) || typeof score === "boolean";
    tell("result", {
      test: this.id,
      outcome,
      score: isNumber ? Number(score) : null,
      score_is_no_number: score != null && !isNumber,
      ...(outcome === "failed" && quietly(() => describeCrash(errors))),
    });
  }
}

module.exports = {
  Attempt,
  casesToSkip,
  isNested,
  reportSilentRunner,
  startRunner,
  suspectRunner,
};
