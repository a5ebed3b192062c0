// The files of this folder are joined into one script, so they share these helpers.

/** Strings among the children become text, never markup. Empty children are left out. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

/** For the report's own HTML, in which every name was escaped when the page was written. */
function fromHtml(tag, className, html) {
  const node = element(tag, className);
  node.innerHTML = html;
  return node;
}

function sideName(side, labels) {
  return element("span", `side ${side}`, labels[side]);
}

function rowHeader(...children) {
  const header = element("th", "", ...children);
  header.scope = "row";
  return header;
}

function table(className, headers, rows) {
  const head = element("thead", "", element("tr", "", ...headers));
  return element("table", className, head, element("tbody", "", ...rows));
}

function button(className, onClick, ...children) {
  const node = element("button", className, ...children);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

function number(value, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en-US", digits);
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function duration(milliseconds) {
  if (milliseconds >= 7_200_000) return `${Number((milliseconds / 3_600_000).toFixed(1))} h`;
  if (milliseconds >= 120_000) return `${Number((milliseconds / 60_000).toFixed(1))} min`;
  if (milliseconds < 1000) return `${milliseconds} ms`;
  if (milliseconds < 10_000) return `${number(milliseconds / 1000, 2)} s`;
  return `${number(milliseconds / 1000, milliseconds < 100_000 ? 1 : 0)} s`;
}

/** Math.max takes its values as arguments, and a long run has too many for that. */
function largest(values) {
  return values.reduce((most, value) => Math.max(most, value ?? 0), 0);
}

/** The first item with the highest score above 0, if there is one. */
function highest(items, score) {
  const most = largest(items.map(score));
  return most > 0 ? items.find((item) => score(item) === most) : undefined;
}

/** Applies a function to the values of an object whose keys are the sides. */
function mapSides(bySide, change) {
  const changed = Object.entries(bySide).map(([side, each]) => [side, change(each, side)]);
  return Object.fromEntries(changed);
}
