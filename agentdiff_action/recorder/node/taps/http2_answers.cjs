// Answers for `http2`. A session does not connect until something needs the network, and a request
// is not sent until `record` has seen its body.
"use strict";

const { NGHTTP2_NO_ERROR } = require("node:http2").constants;
const { Socket } = require("node:net");
const { Duplex } = require("node:stream");
const { RequestBody } = require("../calls.cjs");
const { around, before, setHidden } = require("../patching.cjs");

const { setTimeout } = globalThis; // before a test can fake it

const CONNECTION_EVENTS = ["connect", "localSettings", "remoteSettings"];
// A socket that is given these waits for its address. Unlike one that has not begun to connect, it
// has a native handle, without which a session takes it for connected.
const NEVER_RESOLVED = { host: "held.invalid", port: 1, lookup() {} };
const RELAYED_EVENTS = ["aborted", "continue", "frameError", "response", "timeout", "trailers"];

class HeldSession {
  #connect;
  #undecided = new Set(); // promises, one for each stream that has not been answered or sent

  /** `createSession` is the call of `http2.connect`. */
  constructor(createSession) {
    const session = (this.session = this.#withoutConnecting(createSession));
    if (session.listenerCount("connect") > 0) this.connect();
    session.on("newListener", (event) => CONNECTION_EVENTS.includes(event) && this.connect());
    before(session, "ping", () => this.connect());
    // A graceful close lets the streams that have begun come to their end.
    around(session, "close", (close) => {
      if (this.#undecided.size === 0) close();
      else Promise.all(this.#undecided).then(() => close());
    });
  }

  connect() {
    this.#connect?.();
    this.#connect = undefined;
  }

  /** Return a stream for a request. `send` makes the real one. */
  request(call, request, send) {
    const stream = new HeldStream(this.session, call, request, () => {
      this.connect();
      return send();
    });
    this.#undecided.add(stream.decided);
    stream.decided.then(() => this.#undecided.delete(stream.decided));
    return stream;
  }

  #withoutConnecting(createSession) {
    const { connect } = Socket.prototype;
    const held = this;
    Socket.prototype.connect = function (...args) {
      connect.call(this, NEVER_RESOLVED);
      setHidden(this, "end", () => this.destroy()); // `end` would wait for the connection
      held.#connect = () => {
        delete this.end;
        if (!this.destroyed) connect.apply(this, args);
      };
      return this;
    };
    try {
      return createSession();
    } finally {
      Socket.prototype.connect = connect;
    }
  }
}

/** Stands in for a ClientHttp2Stream. It gives `record`'s answer, or relays the real stream. */
class HeldStream extends Duplex {
  #call;
  #body;
  #send;
  #written = [];
  #isWhole = false; // the request has been written to its end
  #asking;
  #real;
  #timeoutMs;
  #onDecided;
  decided = new Promise((resolve) => (this.#onDecided = resolve));
  rstCode = NGHTTP2_NO_ERROR;

  constructor(session, call, { encoding, hasBody }, send) {
    super();
    this.session = session;
    this.#call = call;
    this.#body = new RequestBody(encoding);
    this.#send = send;
    if (!hasBody) this.end();
  }

  close(code = NGHTTP2_NO_ERROR, callback = undefined) {
    if (callback) this.once("close", callback);
    this.rstCode = code;
    if (this.#real) this.#real.close(code);
    else this.destroy();
  }

  setTimeout(ms, callback) {
    if (callback) this.once("timeout", callback);
    this.#timeoutMs = ms;
    this.#real?.setTimeout(ms);
    return this;
  }

  _read() {
    this.#real?.resume();
  }

  _write(chunk, _encoding, done) {
    if (this.#real) return void this.#real.write(chunk, () => done());
    this.#body.add(chunk);
    this.#written.push(chunk);
    if (!this.#body.couldBeJson) this.#askOnce();
    done();
  }

  _final(done) {
    this.#isWhole = true;
    if (this.#real) this.#real.end();
    else this.#askOnce();
    done();
  }

  _destroy(error, done) {
    this.#real?.destroy();
    this.#onDecided();
    done(error);
  }

  #askOnce() {
    this.#asking ??= this.#ask().catch((error) => this.destroy(error));
  }

  async #ask() {
    const answer = await this.#call.ask(this.#body.take(), this.#body.encoding);
    if (this.destroyed) return this.#call.end(false);
    if (!answer) return this.#goOn();
    this.#onDecided();
    // On a turn of its own, so that what a listener throws is not taken for a network error.
    setTimeout(() => {
      this.emit("response", { ":status": answer.status, ...answer.headers }, 0);
      this.push(answer.body);
      this.push(null);
    });
  }

  #goOn() {
    try {
      this.#real = this.#send();
      this.#relay(this.#real);
    } catch (error) {
      this.#call.end(false);
      this.destroy(error);
    }
    this.#onDecided();
  }

  #relay(real) {
    for (const event of RELAYED_EVENTS) {
      real.on(event, (...args) => this.emit(event, ...args));
    }
    real.on("data", (chunk) => this.push(chunk) || real.pause());
    real.on("end", () => this.push(null));
    real.on("error", (error) => {
      this.rstCode = real.rstCode;
      this.emit("error", error); // `destroy(error)` would let the session's error overtake it
      this.destroy();
    });
    real.on("close", () => {
      this.rstCode = real.rstCode;
      if (real.readableEnded) this.read(0); // so that it closes, though nobody may be reading
      else this.destroy();
    });
    if (this.#timeoutMs) real.setTimeout(this.#timeoutMs);
    for (const chunk of this.#written.splice(0)) real.write(chunk);
    if (this.#isWhole) real.end();
  }
}

module.exports = { HeldSession };
