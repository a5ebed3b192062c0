// A case's figures on both sides. With repeats, each run is a dot that opens that run.

const DOT_WIDTH = 4; // about, in percent of a strip

/** Dots in one spot are spread from the lane's top to its bottom. Returns percentages. */
function dotHeights(lefts) {
  const spots = lefts.map((left) => Math.round(left / DOT_WIDTH));
  return spots.map((spot, place) => {
    const crowd = spots.filter((other) => other === spot).length;
    const above = spots.slice(0, place).filter((other) => other === spot).length;
    return (100 * (above + 0.5)) / crowd;
  });
}

function runTitle(run, place) {
  return `Run ${number(place + 1)}${run.status ? `, ${run.status}` : ""}`;
}

/** A finger is wider than a dot, so a press in a lane goes to the dot nearest to it. */
function nearestDot(track, event) {
  const closeness = (dot) => {
    const { x, y, width, height } = dot.getBoundingClientRect();
    return 1 / Math.hypot(x + width / 2 - event.clientX, y + height / 2 - event.clientY, 1);
  };
  return highest([...track.querySelectorAll(".dot")], closeness);
}

function laneOf(side, points, middle, leftOf, openRun) {
  const heights = dotHeights(points.map((point) => leftOf(point.value)));
  const track = element("div", "dots");
  if (middle !== null) {
    track.appendChild(element("i", "middle")).style.left = `${leftOf(middle)}%`;
  }
  for (const [index, { run, place, value, text }] of points.entries()) {
    const kind = run.status === "left out" ? "dot left-out" : run.status ? "dot bad" : "dot";
    const dot = track.appendChild(element("i", kind));
    Object.assign(dot.dataset, { run: runKey(side, place), value: text });
    Object.assign(dot.style, { left: `${leftOf(value)}%`, top: `${heights[index]}%` });
    dot.title = `${runTitle(run, place)}: ${text}`;
  }
  track.addEventListener("click", (event) => {
    const dot = event.target.closest(".dot") ?? nearestDot(track, event);
    if (dot) openRun(dot.dataset.run);
  });
  return element("div", `lane ${side}`, track, element("span", "value"));
}

function stripOf(name, { sides, figures }, openRun) {
  const lanes = Object.entries(sides).map(([side, { runs }]) => {
    const points = runs.flatMap((run, place) => {
      const [value, text] = run.figures?.[name] ?? [];
      return text ? [{ run, place, value, text }] : [];
    });
    return { side, points, middle: figures[name].values[side === "a" ? 0 : 1] };
  });
  const ordered = lanes.flatMap((lane) => lane.points);
  ordered.sort((one, other) => one.value - other.value);
  if (ordered.length === 0) return element("td", "strip");
  const [low, high] = [ordered[0], ordered.at(-1)];
  const range = high.value - low.value;
  const leftOf = (value) => (range ? (100 * (value - low.value)) / range : 50);
  const ends = [...new Set([low.text, high.text])].map((text) => element("small", "", text));
  const drawn = lanes.map((each) => laneOf(each.side, each.points, each.middle, leftOf, openRun));
  return element("td", "strip", element("div", "lanes", ...drawn, element("div", "ends", ...ends)));
}

function stripLegend() {
  const marks = { dot: "run", "dot bad": "bad run", "dot open": "shown below", middle: "median" };
  const entry = ([kind, text]) => element("span", "", element("i", kind), ` ${text}`);
  return element("th", "strip legend", ...Object.entries(marks).map(entry));
}

function hasRepeats(detail) {
  return Object.values(detail.sides).some((side) => side.runs.length > 1);
}

function measuresTable(detail, { labels, measures }, openRun) {
  const runs = Object.values(detail.sides).flatMap((side) => side.runs);
  const isEverNonzero = (name) =>
    detail.figures[name].values.some(Boolean) || runs.some((run) => run.figures?.[name]?.[0]);
  const names = Object.keys(detail.figures)
    .filter((name) => name !== "bad-runs") // the crosses show those
    .filter(isEverNonzero);
  if (names.length === 0) return null;
  const sides = Object.keys(detail.sides);
  const [isPaired, withStrips] = [sides.length === 2, hasRepeats(detail)];

  const sideHeader = (side) => {
    const { source, summary } = detail.sides[side];
    const about = element("small", "", [source, summary].filter(Boolean).join(", "));
    return element("th", "number", sideName(side, labels), about);
  };
  const row = (name) => {
    const pair = detail.figures[name];
    const isMean = withStrips && !measures[name].is_effort;
    return element(
      "tr",
      pair.tone,
      rowHeader(measures[name].title, isMean && element("small", "", "mean of all runs")),
      ...sides.map((side) => element("td", "number", pair[side] ?? "n/a")),
      isPaired && element("td", "number change", pair.change),
      withStrips && stripOf(name, detail, openRun),
    );
  };
  const change = isPaired && element("th", "number", "Change");
  const headers = [element("td"), ...sides.map(sideHeader), change, withStrips && stripLegend()];
  return table("runs", headers, names.map(row));
}

/** Rings the dots of the open runs, and writes their values beside the lanes. */
function markOpenDots(container, keys) {
  for (const lane of container.querySelectorAll(".lane")) {
    const dots = [...lane.querySelectorAll(".dot")];
    for (const dot of dots) dot.classList.toggle("open", keys.includes(dot.dataset.run));
    lane.querySelector(".value").textContent = lane.querySelector(".open")?.dataset.value ?? "n/a";
  }
}
