// Names a test's case `file::suite > test`, the same on every machine and with no prompt in it.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { quietly } = require("./patching.cjs");

// The rule for free text is that of `model/case_names.py`.
const PLAIN_VALUE = /^[\w.+:/-]{0,32}$/;
const LONG_NUMBER = /^(?:[^A-Za-z0-9]*\d){7,}[^A-Za-z0-9]*$/; // a phone or an account
const STRING = /(["'`])((?:\\.|(?!\1)[^\\])*)\1/.source;
// `test`, `describe` and their kin, or the end of `each(...)`.
const TEST_FUNCTION = /(?:\b(?:[xf]?it|\w*(?:test|describe|suite|eval)\w*)(?:\.\w+)*|[)`])/.source;
const FUNCTION_START = /(?:async\b|function\b|\([^()]*\)\s*=>)/.source;
const TITLES_IN_SOURCE = [
  new RegExp(`${TEST_FUNCTION}\\s*\\(\\s*${STRING}`, "gi"),
  // What `test.extend` returns can have any name.
  new RegExp(`\\w\\(\\s*${STRING}\\s*,\\s*${FUNCTION_START}`, "g"),
];
// The name of a row in a table of cases.
const ROW_NAME = new RegExp(`\\b(?:name|title|label|description)["']?\\s*:\\s*${STRING}`, "g");
const PLACEHOLDER = /\$\{[^}]*\}|\$[\w.]*\w|%[sdifjoOpc#$]/;

const startFolder = process.cwd();

/** The names of the tests in one file. */
class CaseNames {
  #source;
  #templates;
  #rowNames;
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

  /** Keep what the file spells out as a title or a row's name. Anything else may be a prompt. */
  #safe(title) {
    this.#templates ??= templatesIn(this.#source);
    this.#rowNames ??= new Set(stringsIn(this.#source, ROW_NAME));
    if (this.#templates.some(({ text }) => text === title)) return title;
    for (const { parts } of this.#templates) {
      const values = valuesBetween(parts, title);
      if (!values) continue;
      const kept = values.map((value) => this.#withoutFreeText(value));
      // Where a separator also occurs in a prompt, its first word would pass for a name.
      const isAmbiguous = parts.slice(1, -1).some((part) => values.join("\0").includes(part));
      if (isAmbiguous) return `${parts[0]}${standIn(title)}`;
      return parts.map((part, index) => part + (kept[index] ?? "")).join("");
    }
    return this.#withoutFreeText(title);
  }

  #withoutFreeText(value) {
    const unquoted = value.replace(/^(["'])(.*)\1$/s, "$2"); // as a runner prints `$name`
    return this.#rowNames.has(unquoted) || !isFreeText(unquoted) ? unquoted : standIn(unquoted);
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
  const titles = TITLES_IN_SOURCE.flatMap((pattern) => stringsIn(source, pattern));
  const templates = titles.map((text) => ({
    text,
    parts: text.split(PLACEHOLDER).map((part) => part.replaceAll("%%", "%")),
  }));
  const fixedLength = ({ parts }) => parts.join("").length;
  return templates.sort((a, b) => fixedLength(b) - fixedLength(a));
}

/** Return the value of each string that a pattern with STRING finds. */
function stringsIn(source, pattern) {
  return [...source.matchAll(pattern)].map(([, , literal]) => literal.replace(/\\(.)/g, "$1"));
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

function isFreeText(value) {
  return !PLAIN_VALUE.test(value) || value.includes("//") || LONG_NUMBER.test(value);
}

function standIn(text) {
  const digest = require("node:crypto").createHash("sha256").update(text).digest("hex");
  return `text-${digest.slice(0, 8)}`;
}

module.exports = { CaseNames };
