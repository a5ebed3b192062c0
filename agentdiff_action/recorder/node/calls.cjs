// One HTTP call, as every tap reports it: the request, the reply's head, its data and its end.
"use strict";

const { basename } = require("node:path");
const { isAnyArrayBuffer } = require("node:util").types;
const { NO_BODY, ask, hasAnswers, nowMs, tell } = require("./channel.cjs");
const { currentOwner } = require("./environment.cjs");
const { reportSilentRunner } = require("./runner.cjs");

const MAX_REQUEST_BYTES = 64 * 2 ** 20;
const BATCH_MS = 10; // a message for each chunk of a burst would slow the agent down
const REPLY_HEADERS = /^(content-type|x-ms-served-model|x-amzn-errortype|x-amzn-bedrock-.*)$/;

const compiled = "bun" in process.versions && !/^bunx?(\.exe)?$/.test(basename(process.execPath));
const receiving = new Set();
let callCount = 0;

/**
 * Return whether this could be a model call, or a poll for one that runs in the background.
 * When `record` gives answers, it decides about every request, so that none reaches a provider.
 */
function isWatched(method, url) {
  if (hasAnswers) return method !== "CONNECT";
  return method === "POST" || (method === "GET" && url.includes("/responses/"));
}

/** Return whether a body that starts with these bytes could be a JSON object. */
function couldBeJson(start, encoding) {
  return Boolean(encoding) || /^\s*(\{|$)/.test(start.toString("latin1", 0, 64));
}

class Call {
  #id = callCount++;
  #fields;
  #isOpen = false; // `record` has the request, and waits for the rest
  #isTooLate = false; // the reply came before the request's body was known
  #unsent = [];
  #lastHeardMs = 0;
  #nextBatchMs = 0;

  /** Create it in the caller's async context, which decides its case. */
  constructor(method, url) {
    this.#fields = { call: this.#id, at_ms: nowMs(), method, url, compiled, ...currentOwner() };
    if (method === "POST") reportSilentRunner(this.#fields);
  }

  get isOpen() {
    return this.#isOpen;
  }

  /** Report the request. */
  tell(body, encoding) {
    if (this.#isTooLate) return;
    this.#isOpen = true;
    tell("request", { ...this.#fields, encoding, waits: false }, body);
  }

  /** Report the request, and resolve to `record`'s answer, or to null for "go on". */
  async ask(body, encoding) {
    const answer = await ask({ ...this.#fields, encoding }, body);
    this.#isOpen = answer === null;
    return answer;
  }

  /** Report the reply's head. `headers` are pairs, with names in lower case. */
  reply(status, headers, encoding = "") {
    this.#isTooLate = true;
    if (!this.#isOpen) return;
    const kept = [...headers].filter(([name]) => REPLY_HEADERS.test(name));
    const texts = Object.fromEntries(kept.map(([name, value]) => [name, String(value)]));
    this.#lastHeardMs = nowMs();
    tell("reply", { call: this.#id, status, encoding, headers: texts });
    flushAtExit();
    receiving.add(this);
  }

  data(chunk) {
    if (!this.#isOpen) return;
    this.#unsent.push(Buffer.from(chunk)); // a copy, since the agent may write into its chunk
    this.#lastHeardMs = nowMs();
    if (this.#lastHeardMs >= this.#nextBatchMs) this.flush();
  }

  flush() {
    const fields = { call: this.#id, at_ms: this.#lastHeardMs };
    if (this.#unsent.length > 0) tell("data", fields, Buffer.concat(this.#unsent.splice(0)));
    this.#nextBatchMs = this.#lastHeardMs + BATCH_MS;
  }

  /** Report the end. `complete` says whether the reply was read to its last byte. */
  end(complete, { cancelled = false, atMs = nowMs() } = {}) {
    this.#isTooLate = true;
    if (!this.#isOpen) return;
    this.#isOpen = false;
    receiving.delete(this);
    this.flush();
    tell("end", { call: this.#id, complete, cancelled, at_ms: atMs });
  }

  /** End a reply that has begun. With no error, or an abort, the agent chose to stop reading. */
  cut(error) {
    this.end(false, { cancelled: !error || error.name === "AbortError" });
  }

  /** End a reply that nobody can read any more, at the time when it was last read. */
  abandon() {
    this.end(false, { cancelled: true, atMs: this.#lastHeardMs });
  }
}

let isFlushScheduled = false;

function flushAtExit() {
  if (isFlushScheduled) return;
  isFlushScheduled = true;
  process.on("exit", () => receiving.forEach((call) => call.flush()));
}

/**
 * Return the bytes of a body that is given whole, if it could be a JSON object. They are empty for
 * JSON that cannot be read, such as a stream, since the reply still counts.
 */
function jsonInMemory(body, type, encoding) {
  const bytes = bytesInMemory(body);
  const isUnread = !bytes || bytes.length > MAX_REQUEST_BYTES;
  if (isUnread) return type.includes("json") ? NO_BODY : undefined;
  return bytes.length > 0 && couldBeJson(bytes, encoding) ? bytes : undefined;
}

function bytesInMemory(body) {
  if (ArrayBuffer.isView(body)) return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  return typeof body === "string" || isAnyArrayBuffer(body) ? Buffer.from(body) : undefined;
}

/** A request's body, as it is written in pieces. It keeps nothing that cannot be JSON. */
class RequestBody {
  #chunks = [];
  size = 0;
  couldBeJson = true;

  /** `encoding` is the request's Content-Encoding, or "". */
  constructor(encoding) {
    this.encoding = encoding;
  }

  /** Take the arguments of a stream's `write` or `end`. */
  add(chunk, textEncoding) {
    const isText = typeof chunk === "string";
    if (!this.couldBeJson || !(isText || ArrayBuffer.isView(chunk))) return;
    const hasEncoding = isText && typeof textEncoding === "string";
    const bytes = hasEncoding ? Buffer.from(chunk, textEncoding) : Buffer.from(chunk);
    if (this.size === 0) this.couldBeJson = couldBeJson(bytes, this.encoding);
    this.size += bytes.length;
    if (this.couldBeJson && this.size <= MAX_REQUEST_BYTES) this.#chunks.push(bytes);
    else this.#chunks = [];
  }

  /** Return the bytes, and forget them. A body that is too large is empty: its reply counts. */
  take() {
    return this.#chunks.length > 0 ? Buffer.concat(this.#chunks.splice(0)) : NO_BODY;
  }
}

module.exports = { Call, MAX_REQUEST_BYTES, RequestBody, bytesInMemory, isWatched, jsonInMemory };
