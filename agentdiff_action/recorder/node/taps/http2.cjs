// The tap on `http2`, which the AWS SDK's Bedrock client speaks by default.
"use strict";

const http2 = require("node:http2");
const { Call, RequestBody, isWatched } = require("../calls.cjs");
const { NO_BODY, hasAnswers } = require("../channel.cjs");
const { around, before, quietly } = require("../patching.cjs");
const { HeldSession } = require("./http2_answers.cjs");

function install() {
  around(http2, "connect", (connect, [authority]) => {
    const held = hasAnswers ? new HeldSession(connect) : undefined;
    const session = held?.session ?? connect();
    quietly(() => tap(session, authority, held));
    return session;
  });
}

function tap(session, authority, held) {
  around(session, "request", (proceed, [headers, options]) => {
    const request = quietly(() => describe(authority, headers ?? {}, options));
    if (!request || session.closed || session.destroyed) {
      held?.connect();
      return proceed();
    }
    const call = new Call(request.method, request.url);
    if (held) return held.request(call, request, () => watchReply(proceed(), call));
    const stream = proceed();
    quietly(() => watchRequest(watchReply(stream, call), call, request));
    return stream;
  });
}

/** Return what we need of a request, or undefined if it cannot be a part of a model call. */
function describe(authority, headers, options) {
  const header = (wanted) => {
    const name = Object.keys(headers).find((name) => name.toLowerCase() === wanted);
    return name === undefined ? "" : String(headers[name]);
  };
  const origin = typeof authority === "string" ? new URL(authority) : authority;
  const { protocol = "https:", host } = origin;
  const url = `${protocol}//${header(":authority") || host}${header(":path") || "/"}`;
  const method = header(":method").toUpperCase() || "GET";
  if (header("content-type").includes("grpc") || !isWatched(method, url)) return undefined;
  const hasBody = !(options?.endStream ?? ["DELETE", "GET", "HEAD"].includes(method));
  return { method, url, hasBody, encoding: header("content-encoding") };
}

function watchRequest(stream, call, { encoding, hasBody }) {
  if (!hasBody) return call.tell(NO_BODY, encoding);
  const body = new RequestBody(encoding);
  before(stream, "write", (args) => body.add(...args));
  before(stream, "end", (args) => {
    body.add(...args);
    if (body.couldBeJson && !stream.writableEnded) call.tell(body.take(), encoding);
  });
}

function watchReply(stream, call) {
  // Node pushes data at once, and emits "response" a tick later.
  let early = [];
  const report = (chunk) => {
    if (chunk) call.data(chunk);
    else if (stream.errored) call.cut(stream.errored);
    else call.end(!stream.rstCode);
  };
  before(stream, "push", ([chunk]) => (early ? early.push(chunk) : report(chunk)));
  stream.once("response", (headers) => {
    call.reply(headers[":status"], Object.entries(headers), headers["content-encoding"]);
    early.forEach(report);
    early = undefined;
  });
  stream.once("close", () => call.end(false));
  return stream;
}

module.exports = { install };
