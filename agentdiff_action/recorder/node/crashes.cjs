// Describes what a test or a script raised. A failed assertion or a test's timeout is no crash.
"use strict";

const { isAbsolute } = require("node:path");
const { fileURLToPath } = require("node:url");
const { stripVTControlCharacters } = require("node:util");
const { tell } = require("./channel.cjs");
const { quietly } = require("./patching.cjs");

const FRAME = /^\s+at (?:async )?(?:[^(]*\()?(.+?):(\d+):\d+\)?$/;
const CHECK_FAILED = /Assertion|^JestExtendError$|^(Test|Hook)TimeoutError$/;
// A runner raises a plain Error for some checks: a timeout, a snapshot, `expect.assertions`.
const RUNNER_FILE = /[\\/]node_modules[\\/](@?vitest|@jest|jest-[\w-]+|expect|chai)[\\/]/;
const RUNNER_MESSAGES = [
  /^(Test|Hook) timed out|Exceeded timeout of \d/,
  /^Snapshot `/,
  /^expected (any )?number of assertion|^expect\.(assertions|hasAssertions)/,
  /^Failing test passed|^Expect test to fail/,
];

function install() {
  // Unlike a listener for "uncaughtException", this does not keep the process alive.
  process.on("uncaughtExceptionMonitor", (error) => {
    const crash = quietly(() => describeCrash([error]));
    if (crash) tell("uncaught", crash);
  });
}

/** Return `{exception, frames}` for the first error that is no failed check, if there is one. */
function describeCrash(errors) {
  const crash = errors.find((error) => !isFailedCheck(error));
  return crash === undefined ? undefined : { exception: classOf(crash), frames: framesOf(crash) };
}

function isFailedCheck(error) {
  const [innermostFile = ""] = framesOf(error).at(-1) ?? [];
  const message = stripVTControlCharacters(String(error?.message ?? error));
  return (
    CHECK_FAILED.test(String(error?.name)) ||
    "matcherResult" in Object(error) ||
    RUNNER_MESSAGES.some((pattern) => pattern.test(message)) ||
    (classOf(error) === "Error" && RUNNER_FILE.test(innermostFile))
  );
}

// Many libraries' errors keep the name "Error". vitest turns a class into "Function<Name>".
function classOf(error) {
  const { constructor, name } = Object(error);
  const serialized = /^Function<(.+)>$/.exec(typeof constructor === "string" ? constructor : "");
  const isClassName = (text) => text && text !== "Object" && /^[\w$]{1,80}$/.test(text);
  return [serialized?.[1], constructor?.name, name].find(isClassName) ?? "Error";
}

/** Return the stack's `[file, line]` pairs, the innermost last. */
function framesOf(error) {
  const frames = [];
  for (const text of String(error?.stack).split("\n")) {
    const [, place, line] = FRAME.exec(text) ?? [];
    const file = place?.startsWith("file:") ? fileURLToPath(place) : place;
    if (file && isAbsolute(file)) frames.unshift([file, Number(line)]);
  }
  return frames;
}

module.exports = { describeCrash, install };
