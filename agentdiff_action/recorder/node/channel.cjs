// This process's connection to `record`. It opens with the first message.
"use strict";

const { writeSync } = require("node:fs");
const net = require("node:net");
const { quietly } = require("./patching.cjs");

const NO_BODY = Buffer.alloc(0);
const FULL_SOCKET_PAUSE_MS = 0.05;
const NEVER_SIGNALLED = new Int32Array(new SharedArrayBuffer(4));

// Read now, before a test can replace the environment or the clock.
const [, key, address] = /^(\S+) (.+)$/.exec(process.env.AGENTDIFF_RECORDER);
const hasAnswers = process.env.AGENTDIFF_ANSWERS === "1";
const clock = process.hrtime.bigint;
const clockToEpochMs = performance.timeOrigin + performance.now() - Number(clock()) / 1e6;

const awaitedAnswers = new Map(); // by call
let socket;

function nowMs() {
  return clockToEpochMs + Number(clock()) / 1e6;
}

/** Send a message. It is dropped if `record` has ended. */
function tell(kind, fields, body = NO_BODY) {
  quietly(() => {
    if (!socket) connect();
    const header = { kind, at_ms: nowMs(), size: body.length, ...fields };
    write(Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), body]));
  });
}

/**
 * Send a request, and resolve to `{status, headers, body}`, or to null for "go on to the network".
 * Reject with a connection error if `record` cannot be reached.
 */
function ask(fields, body) {
  return new Promise((resolve, reject) => {
    awaitedAnswers.set(fields.call, { resolve, reject });
    tell("request", fields, body);
    if (!socket || socket.destroyed) failAwaitedAnswers();
    else socket.ref();
  });
}

function connect() {
  const isPort = /^\d+$/.test(address);
  const target = isPort ? { host: "127.0.0.1", port: Number(address), noDelay: true } : address;
  socket = net.connect(target);
  socket.unref();
  socket.on("error", () => {}); // "close" follows
  socket.on("close", failAwaitedAnswers);
  socket.on("data", answerReader());
  write(Buffer.from(key));
}

// Synchronously where the platform allows it, so that nothing is still queued at `process.exit()`,
// or while `execSync` runs a child whose calls belong to the test that has just begun.
function write(bytes) {
  if (socket.destroyed) return;
  const descriptor = socket._handle?.fd;
  if (!(descriptor >= 0) || socket.writableLength > 0) {
    socket.write(bytes);
    return;
  }
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if (error.code !== "EAGAIN") return void socket.destroy();
      Atomics.wait(NEVER_SIGNALLED, 0, 0, FULL_SOCKET_PAUSE_MS);
    }
  }
}

/** Return a listener that cuts the incoming bytes into answers: a line of JSON, then a body. */
function answerReader() {
  let unread = NO_BODY;
  return (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    for (let bodyStart; (bodyStart = unread.indexOf("\n") + 1); ) {
      const { call, status, headers, size } = JSON.parse(unread.subarray(0, bodyStart));
      if (unread.length < bodyStart + size) return;
      const body = unread.subarray(bodyStart, bodyStart + size);
      unread = unread.subarray(bodyStart + size);
      awaitedAnswers.get(call)?.resolve(status === null ? null : { status, headers, body });
      awaitedAnswers.delete(call);
      if (awaitedAnswers.size === 0) socket.unref();
    }
  };
}

function failAwaitedAnswers() {
  for (const { reject } of awaitedAnswers.values()) {
    const error = new Error("agentdiff-action record, which answers this call, cannot be reached");
    reject(Object.assign(error, { code: "ECONNREFUSED" }));
  }
  awaitedAnswers.clear();
}

module.exports = { NO_BODY, ask, hasAnswers, nowMs, tell };
