// Tells a test that raised from one whose assertion failed, or whose time ran out.
"use strict";

const { isAbsolute } = require("node:path");
const { fileURLToPath } = require("node:url");

const FRAME = /^\s+at (?:async )?(?:[^(]*\()?(.+?):(\d+):\d+\)?$/;
const CHECK_FAILED = /Assertion|^JestExtendError$|^(Test|Hook)TimeoutError$/;
// Where a runner itself raises a plain Error: a timeout, a snapshot, `expect.assertions`.
const RUNNER_FILE = /[\\/]node_modules[\\/](@?vitest|@jest|jest-[\w-]+|expect|chai)[\\/]/;
const RUNNER_MESSAGE =
  /^((Test|Hook) timed out|thrown: "Exceeded timeout|Snapshot `|expected (any )?number of assertion|expect\.(has)?[aA]ssertions|Failing test passed|Expect test to fail)/;

/** Return `{exception, frames}` for the first error that is no failed check, if there is one. */
function describeCrash(errors) {
  const crash = errors.find((error) => !isFailedCheck(error));
  return crash === undefined ? undefined : { exception: classOf(crash), frames: framesOf(crash) };
}

function isFailedCheck(error) {
  if (typeof error !== "object" || error === null) return /^Exceeded timeout/.test(String(error));
  const [innermostFile = ""] = framesOf(error).at(-1) ?? [];
  const message = require("node:util").stripVTControlCharacters(String(error.message));
  return (
    CHECK_FAILED.test(`${error.name}`) ||
    "matcherResult" in error ||
    ("actual" in error && "expected" in error && error.expected !== "undefined") ||
    RUNNER_MESSAGE.test(message) ||
    (classOf(error) === "Error" && RUNNER_FILE.test(innermostFile))
  );
}

// Many libraries' errors keep the name "Error". vitest turns a class into "Function<Name>".
function classOf(error) {
  const { constructor, name } = Object(error);
  const serialized = /^Function<(.+)>$/.exec(typeof constructor === "string" ? constructor : "");
  const candidates = [serialized?.[1], constructor?.name, name];
  return candidates.find((each) => each && each !== "Object" && /^[\w$]{1,80}$/.test(each)) ?? "Error";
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

module.exports = { describeCrash };
