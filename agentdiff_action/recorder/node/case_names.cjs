// Names a test's case `file::suite > test`, the same on every machine and with no prompt in it.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { quietly } = require("./patching.cjs");

// The rule for free text is that of `model/case_names.py`.
const PLAIN_VALUE = /^[\w.+:/-]{0,32}$/;
const LONG_NUMBER = /^(?:[^A-Za-z0-9]*\d){7,}[^A-Za-z0-9]*$/; // a phone or an account
// The string that opens a call of `test`, `describe` or their kin, or of what `each(...)` returns.
const TITLE_IN_SOURCE =
  /(?:\b(?:[xf]?it|\w*(?:test|describe|suite|eval)\w*)(?:\.\w+)*|[)`])\s*\(\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1/gi;
const PLACEHOLDER = /\$\{[^}]*\}|\$[\w.]*\w|%[sdifjoOpc#$]/;

const startFolder = process.cwd();

/** The names of the tests in one file. */
class CaseNames {
  #source;
  #templates;
  #uses = new Map();
  #names = new WeakMap();

  /** `project` tells apart the configurations under which a runner runs the same file. */
  constructor(file, project = "") {
    const relative = path.relative(rootOf(file), file).replaceAll(path.sep, "/");
    this.file = project ? `${relative}[${project}]` : relative;
    this.#source = quietly(() => readFileSync(file, "utf8")) ?? "";
  }

  /** Return a test's name. `titles` are those of its suites, and then its own. */
  of(test, titles) {
    if (!this.#names.has(test)) {
      const name = `${this.file}::${titles.map((title) => this.#safe(String(title))).join(" > ")}`;
      const uses = (this.#uses.get(name) ?? 0) + 1;
      this.#uses.set(name, uses);
      this.#names.set(test, uses === 1 ? name : `${name} (${uses})`);
    }
    return this.#names.get(test);
  }

  /** Keep what the file spells out as a title. What was pasted into one may be a prompt. */
  #safe(title) {
    this.#templates ??= templatesIn(this.#source);
    if (this.#templates.some(({ text }) => text === title)) return title;
    for (const { parts } of this.#templates) {
      const values = valuesBetween(parts, title);
      if (!values) continue;
      const kept = values.map(withoutFreeText);
      // Where a separator also occurs in a prompt, its first word would pass for a name.
      const isAmbiguous = parts.slice(1, -1).some((part) => values.join("\0").includes(part));
      if (isAmbiguous) return `${parts[0]}${standIn(title)}`;
      return parts.map((part, index) => part + (kept[index] ?? "")).join("");
    }
    return withoutFreeText(title);
  }
}

/** Return the repository's root, or else the folder in which the runner was started. */
function rootOf(file) {
  for (let folder = path.dirname(file); ; folder = path.dirname(folder)) {
    if (existsSync(path.join(folder, ".git"))) return folder;
    if (folder === path.dirname(folder)) return startFolder;
  }
}

/** Return the titles in a file's source, cut at their placeholders, the most specific first. */
function templatesIn(source) {
  const templates = [...source.matchAll(TITLE_IN_SOURCE)].map(([, , literal]) => {
    const text = literal.replace(/\\(.)/g, "$1");
    return { text, parts: text.split(PLACEHOLDER).map((part) => part.replaceAll("%%", "%")) };
  });
  const fixedLength = ({ parts }) => parts.join("").length;
  return templates.sort((a, b) => fixedLength(b) - fixedLength(a));
}

/** Return what stands between a template's fixed parts in `title`, or undefined if it differs. */
function valuesBetween(parts, title) {
  const [first, ...rest] = parts;
  if (rest.length === 0 || !title.startsWith(first)) return undefined;
  const values = [];
  let position = first.length;
  for (const [index, part] of rest.entries()) {
    const isLast = index === rest.length - 1;
    const start = isLast ? title.length - part.length : title.indexOf(part, position);
    if (start < position || !title.startsWith(part, start)) return undefined;
    values.push(title.slice(position, start));
    position = start + part.length;
  }
  return values;
}

/** Return a value as it is if it looks like a name, and else a stand-in. */
function withoutFreeText(value) {
  const unquoted = value.replace(/^(["'])(.*)\1$/s, "$2"); // as a runner prints `$name`
  const isName = PLAIN_VALUE.test(unquoted) && !unquoted.includes("//");
  return isName && !LONG_NUMBER.test(unquoted) ? unquoted : standIn(unquoted);
}

function standIn(text) {
  const digest = require("node:crypto").createHash("sha256").update(text).digest("hex");
  return `text-${digest.slice(0, 8)}`;
}

module.exports = { CaseNames };
