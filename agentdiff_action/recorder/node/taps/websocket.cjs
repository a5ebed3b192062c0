// Reports each WebSocket that is opened. `record` cannot read one, and must know if it is a model's.
"use strict";

const { subscribe } = require("node:diagnostics_channel");
const { tell } = require("../channel.cjs");
const { currentOwner } = require("../environment.cjs");
const { quietly } = require("../patching.cjs");

function install() {
  if (process.versions.bun) return tapBun();
  // Node's WebSocket is undici's. That of the `ws` package passes the tap on `http`.
  subscribe("undici:request:create", ({ request }) => {
    if (request.upgrade === "websocket") reportWebSocket(`${request.origin}${request.path}`);
  });
}

function tapBun() {
  globalThis.WebSocket = new Proxy(WebSocket, {
    construct(original, args, subclass) {
      quietly(() => reportWebSocket(String(args[0])));
      return Reflect.construct(original, args, subclass);
    },
  });
  // Bun has its own `ws`, which connects in native code. It first notes its address in `_url`.
  Object.defineProperty(require("ws").prototype, "_url", {
    configurable: true,
    set(value) {
      const field = { value, configurable: true, enumerable: true, writable: true };
      Object.defineProperty(this, "_url", field);
      reportWebSocket(value);
    },
  });
}

function reportWebSocket(url) {
  quietly(() => tell("websocket", { url: url.replace(/^http/, "ws"), ...currentOwner() }));
}

module.exports = { install, reportWebSocket };
