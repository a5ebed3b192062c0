// Reports each program that is started, since `record` must know of an agent that no tap can reach.
// Also hands the test on to the children that do not get their environment from `process.env`.
"use strict";

const childProcess = require("node:child_process");
const { basename } = require("node:path");
const threads = require("node:worker_threads");
const { tell } = require("../channel.cjs");
const { currentOwner, variablesForChild, withRealVariables } = require("../environment.cjs");
const { around, before, quietly } = require("../patching.cjs");

const INTERPRETER = /^(node|bun|bunx|deno|npx|uvx|python[\d.]*|sh|bash|dash|zsh)$/;
const OPTION_WITH_VALUE = /^(-[CWXr]|--(conditions|import|loader|preload|require))$/;
const SHELL_COMMAND_OPTION = /^(-\w*c|\/c)$/;
const MAX_ARGUMENT_LENGTH = 4096;

function install() {
  if (process.versions.bun) tapBun();
  else tapNode();
  threads.Worker = new Proxy(threads.Worker, {
    construct: (...args) => withRealVariables(() => Reflect.construct(...args)),
  });
}

function tapNode() {
  // Every asynchronous way to start a child ends here, with the shell already in `args`.
  before(childProcess.ChildProcess.prototype, "spawn", ([{ file, args }]) =>
    report([file, ...args.slice(1)]),
  );
  before(childProcess, "execSync", ([line]) => reportShellLine(line));
  before(childProcess, "execFileSync", reportSynchronous);
  before(childProcess, "spawnSync", reportSynchronous);
}

// Bun's `child_process` is built on these two.
function tapBun() {
  for (const name of ["spawn", "spawnSync"]) {
    around(Bun, name, (proceed, [first, second]) => {
      const options = Array.isArray(first) ? { ...second, cmd: first } : first;
      quietly(() => report(options.cmd));
      const variables = variablesForChild();
      if (!options?.cmd || options.env || Object.keys(variables).length === 0) return proceed();
      return proceed([{ ...options, env: { ...process.env, ...variables } }]);
    });
  }
}

function reportSynchronous([file, ...rest]) {
  const words = [file, ...(rest.find(Array.isArray) ?? [])];
  if (rest.some((options) => options?.shell)) reportShellLine(words.join(" "));
  else report(words);
}

/** Report the program and its first argument, which for an interpreter is the script. */
function report([file, ...args]) {
  const name = basename(file).replace(/\.(exe|cmd)$/i, "");
  const lineIndex = args.findIndex((word) => SHELL_COMMAND_OPTION.test(word)) + 1;
  if (/^((ba|da|z)?sh|cmd)$/.test(name) && lineIndex > 0) return reportShellLine(args[lineIndex]);
  const first = INTERPRETER.test(name) ? scriptIn(args) : args[0];
  const program = first ? `${name} ${first.slice(0, MAX_ARGUMENT_LENGTH)}` : name;
  tell("spawn", { program, ...currentOwner() });
}

function scriptIn(args) {
  const isOptionValue = (index) => OPTION_WITH_VALUE.test(args[index - 1] ?? "");
  return args.find((word, index) => !word.startsWith("-") && !isOptionValue(index));
}

/** Report each command of a shell's line. */
function reportShellLine(line) {
  const tokens = line.match(/[;&|()\n]+|(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s;&|()"'])+/gs) ?? [];
  let words = [];
  for (const token of [...tokens, ";"]) {
    if (/^[;&|()\n]/.test(token)) {
      if (words.length > 0) report(words);
      words = [];
    } else if (words.length > 0 || !/^(\w+=|exec$|env$)/.test(token)) {
      words.push(token.replace(/["']/g, ""));
    }
  }
}

module.exports = { install };
