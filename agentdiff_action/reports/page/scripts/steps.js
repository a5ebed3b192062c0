// A case's steps, side by side. Only the rows on show are in the document.

const ROWS_AT_ONCE = 200;
const ROWS_OF_CONTEXT = 2;
const SHORTEST_FOLD = 4;
// A matched step stays out of the folds if it takes this many times what its partner does.
const MUCH_MORE_TOKENS = 1.1;
const MUCH_MORE_TIME = 2;
const MIN_TIME_NOTICED_MS = 1000;

/** A run's steps as objects. The order of a row's fields is that of StepRow in run_detail.py. */
function stepsOf(run, names) {
  const steps = run.steps.map((row, place) => {
    const [nameIndex, startMs, durationMs, tokens = null, output, cached] = row;
    const [kind, name] = names[nameIndex];
    return { place, name, isModel: kind === "model", startMs, durationMs, tokens, output, cached };
  });
  for (const place of run.repeats) steps[place].mark = "repeat";
  for (const place of run.failed) steps[place].mark = "failed";
  return steps;
}

/** Where the paths differ, what one side did stands beside what the other did instead. */
function pairUp(paths, matches) {
  const [a, b] = [paths.a ?? [], paths.b ?? []];
  const rows = [];
  let [inA, inB] = [0, 0];
  const addRowsUpTo = (endA, endB, isEqual) => {
    const differs = matches !== null && !isEqual;
    while (inA < endA || inB < endB) {
      const steps = { a: inA < endA ? a[inA++] : null, b: inB < endB ? b[inB++] : null };
      rows.push({ ...steps, isEqual, differs, isShown: false });
    }
  };
  for (const [startA, startB, length] of matches ?? []) {
    addRowsUpTo(startA, startB, false);
    addRowsUpTo(startA + length, startB + length, true);
  }
  addRowsUpTo(a.length, b.length, false);
  return rows;
}

/** What B's step adds to its partner's tokens. It is 0 unless they differ much. */
function tokensAdded({ a, b, isEqual }) {
  if (!isEqual || a.tokens === null || b.tokens === null) return 0;
  const differMuch = Math.max(a.tokens, b.tokens) > Math.min(a.tokens, b.tokens) * MUCH_MORE_TOKENS;
  return differMuch ? b.tokens - a.tokens : 0;
}

function timesDifferMuch({ a, b }) {
  if (a.durationMs === null || b.durationMs === null) return false;
  const [shorter, longer] = [a.durationMs, b.durationMs].sort((one, other) => one - other);
  return longer > shorter * MUCH_MORE_TIME && longer - shorter >= MIN_TIME_NOTICED_MS;
}

function isQuiet(row) {
  return row.isEqual && !(row.a.mark || row.b.mark || tokensAdded(row) || timesDifferMuch(row));
}

function hasFailure(row) {
  return row.a?.mark === "failed" || row.b?.mark === "failed";
}

/** Stretches of neighbouring rows for which `test` gives the same answer. */
function stretchesBy(rows, test) {
  const stretches = [];
  for (const row of rows) {
    const answer = test(row);
    if (stretches.at(-1)?.answer !== answer) stretches.push({ answer, rows: [] });
    stretches.at(-1).rows.push(row);
  }
  return stretches;
}

/** The rows that a reader should see first: all but the middle of each quiet stretch. */
function notable(rows) {
  return stretchesBy(rows, isQuiet).flatMap((stretch) => {
    const folds = stretch.answer && stretch.rows.length >= SHORTEST_FOLD + 2 * ROWS_OF_CONTEXT;
    if (!folds) return stretch.rows;
    return [...stretch.rows.slice(0, ROWS_OF_CONTEXT), ...stretch.rows.slice(-ROWS_OF_CONTEXT)];
  });
}

function stepTitle(step) {
  return step.isModel ? "model call" : step.name || "(unnamed)";
}

function stepFacts(step) {
  const facts = [];
  if (step.isModel && step.name) facts.push(step.name);
  if (step.output) facts.push(`${number(step.output)} out`);
  if (step.cached) facts.push(`${number(step.cached)} cached`);
  if (step.durationMs !== null) facts.push(duration(step.durationMs));
  return facts.join(" · ");
}

function tokenChange(added) {
  if (added === 0) return null;
  if (added > 0) return element("span", "change worse", `+${number(added)}`);
  return element("span", "change better", number(added));
}

function stepCell(row, side, mostTokens) {
  const step = row[side];
  if (!step) return element("td");
  const name = element(
    "span",
    "name",
    element(step.isModel ? "span" : "code", "", stepTitle(step)),
    step.mark && element("span", `tag ${step.mark}`, step.mark),
    element("small", "", stepFacts(step)),
  );
  const line = element("div", "step", element("small", "place", number(step.place + 1)), name);
  if (step.tokens !== null) {
    const change = side === "b" && tokenChange(tokensAdded(row));
    const tokens = element("span", "tokens", change, element("span", "", number(step.tokens)));
    tokens.title = "tokens";
    tokens.style.setProperty("--share", `${(100 * step.tokens) / (mostTokens || 1)}%`);
    line.append(tokens);
  }
  return element("td", row.differs ? `${side} only` : side, line);
}

/** Fills the table, and returns a function that goes to a step. */
function drawSteps(stepTable, paths, rows) {
  const sides = Object.keys(paths);
  const mostTokens = largest(sides.flatMap((side) => paths[side].map((step) => step.tokens)));

  function stepRow(row) {
    row.node ??= element("tr", "", ...sides.map((side) => stepCell(row, side, mostTokens)));
    return row.node;
  }

  function foldRow(hidden) {
    const allQuiet = hidden.every(isQuiet);
    const open = () => {
      show(allQuiet ? hidden : notable(hidden));
      focusRow(hidden[0], { preventScroll: true });
    };
    const label = counted(hidden.length, allQuiet ? "equal step" : "more step");
    const cell = element("td", "fold", button("", open, `Show ${label}`));
    cell.colSpan = sides.length;
    return element("tr", "", cell);
  }

  function show(more) {
    for (const row of more.slice(0, ROWS_AT_ONCE)) row.isShown = true;
    const nodes = stretchesBy(rows, (row) => row.isShown).flatMap((stretch) =>
      stretch.answer ? stretch.rows.map(stepRow) : [foldRow(stretch.rows)],
    );
    stepTable.tBodies[0].replaceChildren();
    for (const node of nodes) stepTable.tBodies[0].append(node);
  }

  function focusRow(row, options) {
    row.node.tabIndex = -1;
    row.node.focus(options);
  }

  for (const row of rows) row.isShown = hasFailure(row); // however far down it is
  show(notable(rows));

  return function goTo(side, place) {
    const found = rows.findIndex((row) => row[side]?.place === place);
    show(rows.slice(Math.max(found - ROWS_OF_CONTEXT, 0), found + ROWS_OF_CONTEXT + 1));
    rows[found].node.scrollIntoView({ block: "center" });
    focusRow(rows[found]);
  };
}
