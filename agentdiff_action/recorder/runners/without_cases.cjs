// Recognises the runners whose tests we cannot tell apart, so that `record` can say so.
"use strict";

const { realpathSync } = require("node:fs");
const { suspectRunner } = require("../node/runner.cjs");

const PACKAGES = ["promptfoo", "mocha", "ava", "jasmine", "playwright"];

function install() {
  const mainFile = () => realpathSync(process.argv[1]).replaceAll("\\", "/");
  for (const name of PACKAGES) {
    suspectRunner(name, "no-cases", () => mainFile().includes(`/node_modules/${name}/`));
  }
  const isBunTest = () => process.versions.bun && /[._](test|spec)\.\w+$/.test(process.argv[1]);
  suspectRunner("bun test", "no-cases", isBunTest);
}

module.exports = { install };
