// The steps of a case that are worth going to.

/** A model call is known by the tool whose result it is the first to read. */
function landmarkName(path, step) {
  const before = path[step.place - 1];
  if (!step.isModel) return [element("code", "", stepTitle(step))];
  if (!before || before.isModel) return ["model call"];
  return ["model call after ", element("code", "", stepTitle(before))];
}

/** By cost where every model call has one, else by tokens, else by time. */
function costliestLandmark(path, run) {
  const [place, cost] = run.costliest ?? [];
  const step = path[place] ?? highest(path, (each) => each.tokens);
  if (step) {
    const amounts = [step.tokens !== null && counted(step.tokens, "token"), cost];
    return { title: "Costliest step", step, amount: amounts.filter(Boolean).join(", ") };
  }
  const slowest = highest(path, (each) => each.durationMs);
  return slowest && { title: "Slowest step", step: slowest, amount: duration(slowest.durationMs) };
}

function failureLandmark(path, run) {
  if (run.failed.length === 0) return undefined;
  const amount = counted(run.failed.length, "failed step");
  return { title: "First failure", step: path[run.failed[0]], amount };
}

function growthLandmark(rows) {
  const row = highest(rows, tokensAdded);
  const amount = row && `+${counted(tokensAdded(row), "token")}`;
  return row && { title: "Grew most", step: row.b, amount };
}

function landmarksOf(paths, runs, rows, labels, goTo) {
  const sides = Object.keys(paths);
  const found = [
    ...sides.map((side) => [side, costliestLandmark(paths[side], runs[side])]),
    ["b", growthLandmark(rows)],
    ...sides.map((side) => [side, failureLandmark(paths[side], runs[side])]),
  ];
  const buttons = found.map(([side, landmark]) => {
    if (!landmark) return null;
    const { title, step, amount } = landmark;
    return button(
      "",
      () => goTo(side, step.place),
      element("small", "", `${title} in `, sideName(side, labels)),
      element("strong", "", amount),
      element("span", "", `step ${number(step.place + 1)}, `, ...landmarkName(paths[side], step)),
    );
  });
  return element("div", "landmarks", ...buttons);
}
