// The file that `record` loads into every Node and Bun that the command starts. It installs the
// taps and the runners, whose messages `recorder/protocol.py` describes.
// Any Node will read this file, however old, so its syntax stays plain.
"use strict";

var MIN_NODE_VERSION = 18;
var INSTALLED = Symbol.for("agentdiff.installed");

var isSupported = parseInt(process.versions.node, 10) >= MIN_NODE_VERSION;

if (isSupported && process.env.AGENTDIFF_RECORDER && !global[INSTALLED]) {
  Object.defineProperty(global, INSTALLED, { value: true });
  var quietly = require("./patching.cjs").quietly;
  [
    "./environment.cjs",
    "./crashes.cjs",
    "./taps/fetch.cjs",
    "./taps/undici.cjs",
    "./taps/http.cjs",
    "./taps/http2.cjs",
    "./taps/websocket.cjs",
    "./taps/children.cjs",
    "../runners/vitest.cjs",
    "../runners/jest.cjs",
    "../runners/node_test.cjs",
    "../runners/without_cases.cjs",
  ].forEach(function (file) {
    quietly(function () {
      require(file).install();
    });
  });
}
