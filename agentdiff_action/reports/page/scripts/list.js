// The table of cases: sorting, filters, and one tab stop for all of its rows.

const byName = new Intl.Collator("en", { numeric: true }).compare;
const ROWS_IN_A_PAGE = 10;

/** How much worse B is, as numbers to compare in turn. Null where a side lacks the figure. */
function worsening([a, b], measure, byAmount) {
  if (a === null || b === null) return null;
  const amount = measure.higher_is_better ? a - b : b - a;
  if (byAmount || !measure.is_effort || amount === 0) return [amount, amount];
  return [amount / a, amount]; // a rise from nothing is infinite, and comes first
}

function largestFirst(one, other) {
  return one[0] === other[0] ? other[1] - one[1] : Math.sign(other[0] - one[0]);
}

/** A folder or a test file is the same in many names, so it is faint, and a line may end there. */
function softenFolder(link) {
  const [, folder, rest] = link.textContent.match(/^([^[]*(?:::|\/))(.+)$/) ?? [];
  if (folder) link.replaceChildren(element("span", "", folder), rest);
}

/** The choice with that value, else the first, which is the default. */
function offered(choices, value) {
  return [...choices].find((choice) => choice.value === value) ?? choices[0];
}

class CaseList {
  /** `onChange` is given the options that the reader chose, and is expected to call `show`. */
  constructor(section, data, onChange) {
    this.data = data;
    this.section = section;
    this.table = section.querySelector("table.list");
    this.headers = [...this.table.tHead.rows[0].cells];
    this.form = section.querySelector(".controls");
    this.status = section.querySelector(".count");
    this.defaultColumn = this.table.dataset.shown;
    this.order = { sort: "", isReversed: false };
    this.cases = [...this.table.tBodies[0].rows].map((row, place) => {
      const link = row.querySelector("a");
      link.href = `#${row.id}`;
      link.tabIndex = -1;
      softenFolder(link);
      row.cells[0].scope = "row";
      const tags = [...row.querySelectorAll("b")];
      return { list: this, row, link, tags, name: link.textContent, detail: data.cases[place] };
    });
    this.sorted = this.cases;
    this.form.hidden = this.cases.length < 2;
    this.listen(onChange);
  }

  get shown() {
    return this.sorted.filter((item) => !item.row.hidden);
  }

  control(name) {
    return this.form.elements.namedItem(name);
  }

  listen(onChange) {
    const chosen = () => Object.fromEntries(new FormData(this.form));
    const onControl = (event) => {
      const staysReversed = this.order.isReversed && event.target.name !== "sort";
      onChange({ ...chosen(), reverse: staysReversed ? "1" : "" });
    };
    this.control("name").addEventListener("input", onControl);
    for (const choice of this.form.querySelectorAll("select, [type=radio]")) {
      choice.addEventListener("change", onControl);
    }
    this.form.addEventListener("submit", (event) => event.preventDefault());

    for (const header of this.headers) {
      const sortByThis = () => {
        if (!header.hasAttribute("aria-sort")) onChange({ ...chosen(), sort: header.dataset.sort });
        else onChange({ ...chosen(), reverse: this.order.isReversed ? "" : "1" });
        if (this.table.getBoundingClientRect().top < 0) this.table.scrollIntoView();
      };
      header.replaceChildren(button("", sortByThis, header.textContent));
    }
    const body = this.table.tBodies[0];
    body.addEventListener("keydown", (event) => this.move(event));
    body.addEventListener("click", (event) => {
      const isSelecting = !getSelection().isCollapsed;
      if (event.target.closest("a") || isSelecting) return;
      event.target.closest("tr").querySelector("a").click();
    });
  }

  /** Sets the controls and the rows from an address. An option that is not on offer is ignored. */
  show(options) {
    const box = this.control("name");
    const name = options.name ?? "";
    if (box.value !== name) box.value = name; // setting it while the reader types moves the caret
    for (const select of this.form.querySelectorAll("select")) {
      offered(select.options, options[select.name]).selected = true;
    }
    const radios = this.form.querySelectorAll("[type=radio]");
    if (radios.length > 0) offered(radios, options.show).checked = true;

    const order = { sort: this.control("sort").value, isReversed: Boolean(options.reverse) };
    const isNewOrder = order.sort !== this.order.sort || order.isReversed !== this.order.isReversed;
    if (isNewOrder) this.sort(order);
    this.filter();
    if (isNewOrder || !this.current || this.current.row.hidden) this.setTabStop(this.shown[0]);
  }

  filter() {
    const words = this.control("name").value.toLowerCase().split(/\s+/);
    const group = (this.control("group")?.selectedIndex ?? 0) - 1; // after "All groups"
    const wantedTag = this.control("show")?.value;
    for (const { row, name, tags } of this.cases) {
      const isNamed = words.every((word) => name.toLowerCase().includes(word));
      const isInGroup = group < 0 || row.dataset.group === String(group);
      const hasTag = !wantedTag || tags.some((tag) => tag.className === wantedTag);
      row.hidden = !(isNamed && isInGroup && hasTag);
    }
    const shown = this.shown.length;
    const count = `${number(shown)} of ${counted(this.cases.length, "case")}`;
    this.status.textContent = shown < this.cases.length ? count : "";
  }

  sort(order) {
    this.order = order;
    const [column, by] = order.sort.split(".");
    this.sorted = this.inOrder(column, by === "added", order.isReversed ? -1 : 1);

    const place = this.headers.findIndex((header) => header.dataset.sort === column);
    const ascends = (column === "name") !== order.isReversed;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[place]?.setAttribute("aria-sort", ascends ? "ascending" : "descending");
    this.table.dataset.shown = place > 0 ? place - 1 : this.defaultColumn;

    const body = this.table.tBodies[0];
    body.replaceChildren();
    for (const item of this.sorted) body.append(item.row);
  }

  /** The cases by a column. Those that lack its figure come last in either direction. */
  inOrder(column, byAmount, direction) {
    if (column === "") return this.cases;
    if (column === "name") {
      return this.cases.toSorted((one, other) => direction * byName(one.name, other.name));
    }
    const keyOf = (item) => {
      const [a, b] = item.detail.figures[column]?.values ?? [null, null];
      const baseline = "bAlone" in this.section.dataset ? 0 : a;
      return worsening([baseline, b], this.data.measures[column], byAmount);
    };
    const known = this.cases.filter(keyOf);
    known.sort((one, other) => direction * largestFirst(keyOf(one), keyOf(other)));
    return [...known, ...this.cases.filter((item) => !keyOf(item))];
  }

  neighbour(item, offset) {
    const shown = this.shown;
    return item.row.hidden ? undefined : shown[shown.indexOf(item) + offset];
  }

  setTabStop(item) {
    if (this.current) this.current.link.tabIndex = -1;
    this.current = item;
    if (item) item.link.tabIndex = 0;
  }

  /** Puts the reader back at a case, or in the table if a filter hides that case. */
  focus(item) {
    if (!item.row.hidden) this.setTabStop(item);
    (this.current?.link ?? this.control("name")).focus({ preventScroll: true });
    this.current?.row.scrollIntoView({ block: "nearest" });
  }

  move(event) {
    const shown = this.shown;
    const here = shown.findIndex((item) => item.link === event.target);
    const there = {
      ArrowDown: here + 1,
      ArrowUp: here - 1,
      PageDown: here + ROWS_IN_A_PAGE,
      PageUp: here - ROWS_IN_A_PAGE,
      Home: 0,
      End: shown.length - 1,
    }[event.key];
    if (there === undefined) return;
    event.preventDefault();
    this.focus(shown[Math.min(Math.max(there, 0), shown.length - 1)]);
  }
}
