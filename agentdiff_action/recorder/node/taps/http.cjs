// The tap on `http` and `https`, and so on axios, got, node-fetch and the AWS SDK.
"use strict";

const { subscribe } = require("node:diagnostics_channel");
const { ClientRequest } = require("node:http");
const { Call, RequestBody, isWatched } = require("../calls.cjs");
const { hasAnswers } = require("../channel.cjs");
const { around, before, quietly } = require("../patching.cjs");
const { HeldRequest, holdConnections } = require("./http_answers.cjs");
const { reportWebSocket } = require("./websocket.cjs");

const watchers = new WeakMap(); // by request; null for one that is not watched

function install() {
  for (const method of ["write", "end"]) {
    around(ClientRequest.prototype, method, (proceed, args, request) => {
      const watcher = quietly(() => watcherOf(request));
      return watcher ? watcher.write(method, args, proceed) : proceed();
    });
  }
  // A listener for "response" would keep Node from discarding a reply that nobody wants.
  subscribe("http.client.response.finish", ({ request, response }) =>
    quietly(() => watchers.get(request)?.receive(response)),
  );
  if (hasAnswers) holdConnections();
}

function watcherOf(request) {
  if (!watchers.has(request)) {
    const url = urlOf(request);
    watchers.set(request, isWatched(request.method, url) ? new Watcher(request, url) : null);
    if (/^websocket$/i.test(request.getHeader("upgrade"))) reportWebSocket(url);
  }
  return watchers.get(request);
}

function urlOf(request) {
  const isForProxy = /^https?:/.test(request.path);
  if (isForProxy) return request.path;
  return `${request.protocol}//${request.getHeader("host") ?? request.host}${request.path}`;
}

class Watcher {
  #request;
  #call;
  #body;
  #held;
  #isBodyKnown = false;

  constructor(request, url) {
    this.#request = request;
    this.#call = new Call(request.method, url);
    this.#body = new RequestBody(String(request.getHeader("content-encoding") ?? ""));
    this.#held = hasAnswers ? new HeldRequest(request) : undefined;
    // Of a reply that has begun, the response tells the end.
    request.once("close", () => request.res || this.#call.end(false));
  }

  /** Stand in for the request's `write` or `end`. */
  write(method, args, proceed) {
    if (!this.#isBodyKnown) quietly(() => this.#add(method, args));
    return this.#held ? this.#held.write(method, proceed) : proceed();
  }

  #add(method, args) {
    const body = this.#body;
    body.add(...args);
    const isWhole = method === "end" || body.size >= this.#request.getHeader("content-length");
    this.#isBodyKnown = isWhole || !body.couldBeJson;
    if (!this.#isBodyKnown) return;
    if (this.#held) this.#held.settle(this.#call.ask(body.take(), body.encoding));
    else if (body.couldBeJson) this.#call.tell(body.take(), body.encoding);
  }

  receive(response) {
    const call = this.#call;
    const { statusCode, headers } = response;
    call.reply(statusCode, Object.entries(headers), headers["content-encoding"]);
    if (!call.isOpen) return;
    // The parser pushes what arrives. Reading the stream ourselves would change its pace.
    before(response, "push", ([chunk]) => {
      if (chunk) call.data(chunk);
      else call.end(response.complete);
    });
    response.once("close", () => call.cut(response.errored));
  }
}

module.exports = { install };
