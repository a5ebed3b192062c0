// Ways to hook into other code that the code itself does not notice.
"use strict";

const Module = require("node:module");

/** Return what `work` returns, or undefined if it throws: our faults never reach the agent. */
function quietly(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Set a property without making it show up in `Object.keys` or `console.log`. */
function setHidden(owner, name, value) {
  const enumerable = Object.prototype.propertyIsEnumerable.call(owner, name);
  Object.defineProperty(owner, name, { value, enumerable, configurable: true, writable: true });
}

/**
 * Replace a method by `wrapper(proceed, args, self)`, where `proceed(args?)` calls the original.
 * A proxy keeps the method's name, length and properties.
 */
function around(owner, name, wrapper) {
  const wrapped = new Proxy(owner[name], {
    apply: (original, self, args) =>
      wrapper((given = args) => Reflect.apply(original, self, given), args, self),
  });
  if (Object.hasOwn(owner, name)) owner[name] = wrapped;
  else setHidden(owner, name, wrapped);
}

/** Call `observer(args, self)` before each call of a method. */
function before(owner, name, observer) {
  around(owner, name, (proceed, args, self) => {
    quietly(() => observer(args, self));
    return proceed();
  });
}

const patchesByFile = new Map();

/** Call `patch(module)` once a CommonJS file whose path matches has been loaded. */
function whenLoaded(pattern, patch) {
  if (patchesByFile.size === 0) watchModules();
  patchesByFile.set(pattern, patch);
}

// With a getter, every other module loads without a frame of ours in the stacks of its errors.
function watchModules() {
  let load = Module.prototype.load;
  Object.defineProperty(Module.prototype, "load", {
    configurable: true,
    enumerable: true,
    get() {
      const path = String(this.id).replaceAll("\\", "/");
      const [, patch] = [...patchesByFile].find(([pattern]) => pattern.test(path)) ?? [];
      if (!patch) return load;
      return (...args) => {
        load.apply(this, args);
        quietly(() => patch(this));
      };
    },
    set(replacement) {
      if (this === Module.prototype) load = replacement;
      else setHidden(this, "load", replacement);
    },
  });
}

module.exports = { around, before, quietly, setHidden, whenLoaded };
