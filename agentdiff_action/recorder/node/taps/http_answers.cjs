// Answers for `http` and `https`. A request gets no connection until `record` has seen its body.
// An answer is then fed to Node's own parser, through a socket that leads nowhere.
"use strict";

const { Agent, STATUS_CODES } = require("node:http");
const { Duplex } = require("node:stream");
const { isWatched } = require("../calls.cjs");
const { around } = require("../patching.cjs");

const { clearTimeout, setTimeout } = globalThis; // before a test can fake them

const MAX_HOLD_MS = 1000; // some clients write no body until they have a connection

const heldConnections = new WeakMap(); // by request

function holdConnections() {
  around(Agent.prototype, "addRequest", (connect, [request]) => {
    if (!isWatched(request.method, request.path)) return connect();
    const timer = setTimeout(() => takeConnection(request)?.(), MAX_HOLD_MS);
    heldConnections.set(request, { connect, timer });
  });
}

/** Return the function that connects a request, if it is still held, and hold it no longer. */
function takeConnection(request) {
  const held = heldConnections.get(request);
  heldConnections.delete(request);
  clearTimeout(held?.timer);
  return held?.connect;
}

class HeldRequest {
  #request;
  #delayedWrites; // of a request that has a connection already, while we wait for the answer

  constructor(request) {
    this.#request = request;
  }

  /** Stand in for the request's `write` or `end`. */
  write(method, proceed) {
    if (this.#delayedWrites) this.#delayedWrites.push(proceed);
    else if (heldConnections.has(this.#request)) proceed();
    else return proceed();
    return method === "end" ? this.#request : true; // with no socket, no "drain" would come
  }

  /** Wait for `record`'s answer, and act on it. */
  async settle(pendingAnswer) {
    const request = this.#request;
    const held = heldConnections.get(request);
    if (held) clearTimeout(held.timer);
    else this.#delayedWrites = [];
    try {
      const answer = await pendingAnswer;
      if (answer) this.#answer(answer);
      else this.#goOn();
    } catch (error) {
      request.destroy(error);
      if (takeConnection(request)) request.onSocket(new DeadEnd()); // only then is it emitted
    }
  }

  #goOn() {
    const writes = this.#delayedWrites ?? [];
    this.#delayedWrites = undefined;
    takeConnection(this.#request)?.();
    for (const write of writes) write();
  }

  #answer({ status, headers, body }) {
    const request = this.#request;
    const fields = Object.entries({ ...headers, "content-length": body.length });
    const lines = fields.map(([name, value]) => `${name}: ${value}\r\n`);
    const head = `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ""}\r\n${lines.join("")}\r\n`;
    const feed = (socket) => socket.push(Buffer.concat([Buffer.from(head, "latin1"), body]));
    request.shouldKeepAlive = false;
    if (request.socket) feed(request.socket);
    else request.once("socket", (socket) => queueMicrotask(() => feed(socket)));
    if (takeConnection(request)) request.onSocket(new DeadEnd());
  }
}

/** A socket that discards what is written to it. */
class DeadEnd extends Duplex {
  connecting = false;

  _read() {}

  _write(_chunk, _encoding, done) {
    done();
  }

  destroySoon() {
    this.end(() => this.destroy());
  }

  address() {
    return {};
  }
}

for (const name of ["ref", "unref", "setKeepAlive", "setNoDelay", "setTimeout"]) {
  DeadEnd.prototype[name] = function () {
    return this;
  };
}

module.exports = { HeldRequest, holdConnections };
