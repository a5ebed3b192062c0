// The tap on `fetch`: Node's, Bun's, and that of the `undici` package.
"use strict";

const { STATUS_CODES } = require("node:http");
const {
  Call,
  MAX_REQUEST_BYTES,
  RequestBody,
  bytesInMemory,
  isWatched,
  jsonInMemory,
} = require("../calls.cjs");
const { NO_BODY, hasAnswers } = require("../channel.cjs");
const { around, quietly, setHidden } = require("../patching.cjs");

const abandoned = new FinalizationRegistry((call) => call.abandon());

function install() {
  if (globalThis.fetch) tapFetch(globalThis);
}

/** Tap `library.fetch`, whose replies are of the class `library.Response`. */
function tapFetch(library) {
  around(library, "fetch", (proceed, [input, init]) => {
    const request = quietly(() => describe(input, init ?? {}));
    if (!request) return proceed();
    const call = new Call(request.method, request.url);
    if (hasAnswers) {
      const args = [input, snapshot(init)];
      return answerOrSend(call, request, library.Response, () => proceed(args));
    }
    const tell = (bytes) => bytes && call.tell(bytes, request.encoding);
    if (request.body instanceof Promise) request.body.then(tell);
    else tell(request.body);
    return watch(proceed(), call);
  });
}

/** Return what we need of a request, or undefined if it cannot be a part of a model call. */
function describe(input, init) {
  const request = typeof input.url === "string" ? input : { url: String(input) };
  const method = String(init.method || request.method || "GET").toUpperCase();
  if (!/^https?:/i.test(request.url) || !isWatched(method, request.url)) return undefined;
  const given = init.headers || request.headers || {};
  const headers = new Headers(given.next ? {} : given); // an iterator can be read only once
  const encoding = headers.get("content-encoding") ?? "";
  const type = headers.get("content-type") ?? "";
  const body = method === "GET" ? NO_BODY : jsonBody(request, init.body, type, encoding);
  const signal = init.signal ?? request.signal;
  return (body || hasAnswers) && { method, url: request.url, encoding, body, signal };
}

/** Return the bytes of a body that could be a JSON object, or a promise of them. */
function jsonBody(request, body, type, encoding) {
  const read = (stream) => readJson(stream, encoding).catch(() => undefined);
  if (body instanceof Blob && `${type} ${body.type}`.includes("json")) return read(body.stream());
  if (body) return jsonInMemory(body, type, encoding);
  // A Request calls a string text/plain, unless it is told otherwise. Bun's names no type.
  const isText = /json|text\/plain/.test(type) || (!type && process.versions.bun);
  return isText && request.body ? read(request.clone().body) : undefined;
}

async function readJson(stream, encoding) {
  const body = new RequestBody(encoding);
  const reader = stream.getReader();
  while (body.couldBeJson && body.size <= MAX_REQUEST_BYTES) {
    const { done, value } = await reader.read();
    if (done) break;
    body.add(value);
  }
  reader.cancel().catch(() => {}); // not awaited: that of a clone waits for the original
  return body.couldBeJson ? body.take() : undefined;
}

/** Return a copy of the options, which the caller may change as soon as `fetch` has returned. */
function snapshot(init) {
  if (init?.constructor?.name !== "Object") return init;
  const copy = { ...init };
  if (init.headers instanceof Headers) copy.headers = new Headers(init.headers);
  else if (init.headers?.constructor?.name === "Object") copy.headers = { ...init.headers };
  if (ArrayBuffer.isView(init.body)) copy.body = Buffer.from(bytesInMemory(init.body));
  return copy;
}

async function answerOrSend(call, request, Response, send) {
  const body = (await request.body) ?? NO_BODY;
  if (request.signal?.aborted) return send();
  const answer = await call.ask(body, request.encoding).catch((cause) => {
    throw new TypeError("fetch failed", { cause });
  });
  if (!answer) return watch(send(), call);
  request.signal?.throwIfAborted();
  const { status, headers } = answer;
  const head = { status, statusText: STATUS_CODES[status], headers };
  const response = new Response(answer.body.length > 0 ? answer.body : null, head);
  return withIdentityOf({ url: request.url, redirected: false, type: "basic" }, response);
}

// Not an async function, which would show in the stack of an error.
function watch(pending, call) {
  return pending.then(
    (response) => quietly(() => watched(response, call)) ?? response,
    (error) => {
      call.end(false);
      throw error;
    },
  );
}

/**
 * Return the same response, with a body that is read when the agent reads it, and not before.
 * A clone would keep the connection open after the agent has cancelled.
 */
function watched(response, call) {
  call.reply(response.status, response.headers);
  if (!response.body) call.end(true);
  if (!call.isOpen) return response;
  let reader;
  const body = new ReadableStream({
    type: "bytes",
    async pull(controller) {
      reader ??= response.body.getReader();
      let next;
      try {
        do next = await reader.read();
        while (!next.done && next.value.length === 0); // a byte stream takes no empty chunk
      } catch (error) {
        call.cut(error);
        throw error;
      }
      if (next.done) {
        call.end(true);
        controller.close();
        controller.byobRequest?.respond(0);
      } else {
        call.data(next.value);
        controller.enqueue(new Uint8Array(next.value)); // a copy, since this takes the buffer over
      }
    },
    cancel(reason) {
      call.cut();
      return (reader ?? response.body).cancel(reason);
    },
  });
  abandoned.register(body, call);
  return withIdentityOf(response, new response.constructor(body, response));
}

// A constructed response has no address, and headers that can be changed.
function withIdentityOf(original, copy) {
  for (const name of ["url", "redirected", "type", "headers"].filter((name) => name in original)) {
    Object.defineProperty(copy, name, { value: original[name], configurable: true });
  }
  const { clone } = Object.getPrototypeOf(copy);
  setHidden(copy, "clone", () => withIdentityOf(original, clone.call(copy)));
  return copy;
}

module.exports = { install, tapFetch };
