// One case: why it went as it did, its figures, and a run of each side step by step.

/** As the macro of the same name in comparison.html, which draws the suite's causes. */
function causeChart({ columns, rows, zero, footnote }) {
  const row = ([label, amounts, [left, width], tone]) => {
    const bar = element("i", `bar ${tone}`);
    Object.assign(bar.style, { left: `${left}%`, width: `${width}%` });
    return element(
      "tr",
      "",
      rowHeader(fromHtml("span", "", label)),
      element("td", "", element("div", "axis", bar)),
      ...amounts.map((amount) => element("td", "number", amount)),
    );
  };
  const titles = columns.map((column) => element("th", "number", column));
  const headers = [element("th", "", "Cause"), element("td"), ...titles];
  const chart = table("causes", headers, rows.map(row));
  chart.style.setProperty("--zero", `${zero}%`);
  return element("div", "", chart, footnote && element("p", "soft", footnote));
}

class CaseView {
  /** `openRun` is given the key of a run that the reader chose, and is expected to call `show`. */
  constructor(container, item, openRun) {
    this.container = container;
    this.detail = item.detail;
    this.data = item.list.data;
    this.runsView = element("div");
    const { alerts, focus, reasons } = this.detail;
    const parts = [
      ...alerts.map((alert) => fromHtml("p", "callout", alert)),
      focus && fromHtml("p", "callout focus", focus.sentence),
      ...reasons.map((reason) => fromHtml("p", "reason", reason)),
      measuresTable(this.detail, this.data, openRun),
      hasRepeats(this.detail) && this.runPicker(openRun),
      this.runsView,
    ];
    container.replaceChildren(...parts.filter(Boolean));
  }

  runPicker(openRun) {
    const lines = Object.entries(this.detail.sides).map(([side, { runs }]) => {
      const buttons = runs.map((run, place) => {
        const key = runKey(side, place);
        const choice = button(run.status ? "failed" : "", () => openRun(key), runTitle(run, place));
        choice.value = key;
        return choice;
      });
      return element("div", `chips ${side}`, sideName(side, this.data.labels), ...buttons);
    });
    return element("div", "picker", ...lines);
  }

  /** The run that `key` names, else the one that stands out, else null for the typical runs. */
  chosenRun(key) {
    const [side, place] = [key?.[0], Number(key?.slice(1)) - 1];
    if (this.detail.sides[side]?.runs[place]) return { side, place };
    return this.detail.focus ? { side: "b", place: this.detail.focus.run } : null;
  }

  /** Opens a run beside the other side's typical one. */
  show(key) {
    const { sides, focus } = this.detail;
    const chosen = this.chosenRun(key);
    const places = mapSides(sides, (each) => each.typical);
    if (chosen) places[chosen.side] = chosen.place;
    const keys = Object.entries(places).map(([side, place]) => runKey(side, place));
    if (keys.length === 0 || String(keys) === this.shownKeys) return;
    this.shownKeys = String(keys);

    markOpenDots(this.container, keys);
    for (const choice of this.container.querySelectorAll(".picker button")) {
      choice.setAttribute("aria-pressed", keys.includes(choice.value));
    }
    const unusual = Object.keys(sides).find((side) => places[side] !== sides[side].typical);
    const isFocus = focus && places.b === focus.run && unusual !== "a";
    const causes = isFocus ? focus.causes : !unusual && this.detail.causes;
    const chart = causes && causeChart(causes);
    const parts = [...this.endings(places), chart, ...this.steps(places, unusual)];
    this.runsView.replaceChildren(...parts.filter(Boolean));
  }

  endings(places) {
    return Object.entries(places).map(([side, place]) => {
      const ending = this.detail.sides[side].runs[place].ending;
      const which = hasRepeats(this.detail) ? `Run ${number(place + 1)} of ` : "The run of ";
      const clause = ending && fromHtml("span", "", ` ${ending}.`);
      return clause && element("p", "callout failed", which, this.data.labels[side], clause);
    });
  }

  /** `unusual` is the side whose run is not its typical one, if there is such a side. */
  steps(places, unusual) {
    const { labels, step_names: names } = this.data;
    const runs = mapSides(places, (place, side) => this.detail.sides[side].runs[place]);
    const paths = mapSides(runs, (run) => stepsOf(run, names));
    const { matches } = runs[unusual] ?? runs.b ?? runs.a;
    const rows = pairUp(paths, matches);
    if (rows.length === 0) return [element("p", "soft", "No step is recorded.")];

    const headers = Object.keys(places).map((side) => this.stepsHeader(side, places[side]));
    const stepTable = table("steps", headers, []);
    const goTo = drawSteps(stepTable, paths, rows);
    const isUnmatched = runs.a && runs.b && matches === null;
    const isEstimate = this.detail.sides.b?.source === "estimated";
    const title = isEstimate ? "Steps, with estimated tokens" : "Steps";
    return [
      element("h3", "", title, !unusual && this.aboutTypicalRuns()),
      landmarksOf(paths, runs, rows, labels, goTo),
      isUnmatched && element("p", "soft", "These steps could not be matched up."),
      timelinesOf(paths, labels, goTo),
      stepTable,
    ];
  }

  stepsHeader(side, place) {
    const { runs, source } = this.detail.sides[side];
    const which = hasRepeats(this.detail) ? runTitle(runs[place], place) : runs[place].status;
    const about = [which?.toLowerCase(), source].filter(Boolean).join(", ");
    const note = about && element("small", "", ` ${about}`);
    return element("th", "", sideName(side, this.data.labels), note);
  }

  aboutTypicalRuns() {
    const about = element("small", "", hasRepeats(this.detail) && "of the runs of median length");
    if (this.detail.tdi) {
      const name = element("abbr", "", "TDI");
      name.title = "Trajectory divergence: 0 is the same path, 1 is nothing in common";
      about.append(about.textContent ? " · " : "", name, ` ${this.detail.tdi}`);
    }
    return about;
  }
}
