// The tap on the `undici` package: its `fetch`, and its `request`.
"use strict";

const { Call, isWatched, jsonInMemory } = require("../calls.cjs");
const { NO_BODY, hasAnswers } = require("../channel.cjs");
const { around, before, quietly, whenLoaded } = require("../patching.cjs");
const { tapFetch } = require("./fetch.cjs");

function install() {
  whenLoaded(/\/node_modules\/undici\/index\.js$/, ({ exports: undici }) => {
    tapFetch(undici);
    tapRequest(undici);
  });
}

function tapRequest(undici) {
  around(undici, "request", (proceed, [url, options, callback]) => {
    const request = !callback && quietly(() => describe(url, options));
    if (!request) return proceed();
    const call = new Call(request.method, request.url);
    const body = request.body ?? NO_BODY;
    if (!hasAnswers) {
      call.tell(body, "");
      return watch(proceed(), call);
    }
    const given = { ...options };
    return call.ask(body, "").then((answer) => {
      if (!answer) return watch(proceed([url, given]), call);
      return proceed([url, { ...given, dispatcher: mockWith(answer, undici, request) }]);
    });
  });
}

/** Return what we need of a request, or undefined if it cannot be a part of a model call. */
function describe(address, options = {}) {
  if (typeof options !== "object") return undefined;
  const url = new URL(options.path ?? "", address).href;
  const method = String(options.method ?? (options.body ? "PUT" : "GET")).toUpperCase();
  if (!isWatched(method, url)) return undefined;
  const body = method === "GET" ? NO_BODY : jsonInMemory(options.body, "", "");
  return (body || hasAnswers) && { method, url, body };
}

/** Return a dispatcher that replies with the answer. */
function mockWith({ status, headers, body }, undici, { method, url }) {
  const agent = new undici.MockAgent();
  agent.disableNetConnect();
  const anyCall = agent.get(new URL(url).origin).intercept({ method, path: () => true });
  anyCall.reply(status, body, { headers });
  return agent;
}

function watch(pending, call) {
  return pending.then(
    (response) => {
      quietly(() => watchReply(response, call));
      return response;
    },
    (error) => {
      call.end(false);
      throw error;
    },
  );
}

function watchReply({ statusCode, headers, body }, call) {
  call.reply(statusCode, Object.entries(headers), headers["content-encoding"]);
  for (const chunk of body.readableBuffer) call.data(chunk); // what came with the head
  if (body._readableState.ended) return call.end(true);
  before(body, "push", ([chunk]) => (chunk ? call.data(chunk) : call.end(true)));
  body.once("close", () => call.cut(body.errored));
}

module.exports = { install };
