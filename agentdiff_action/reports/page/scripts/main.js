// The page shows what its address says, and every choice of the reader's changes the address.

const data = JSON.parse(document.getElementById("data").textContent);
const notice = document.querySelector(".missing");
const comparisons = [...document.querySelectorAll(".comparison")].map(comparisonOf);
const bestCandidate = document.querySelector(".candidates [aria-current]")?.hash.slice(1);
const defaultComparison =
  comparisons.find((each) => each.anchor === bestCandidate) ?? comparisons[0];
const sheet = new CaseSheet(document.querySelector("dialog"), {
  case: (item) => go(withAnchor(item.row.id)),
  run: openRun,
  close: leaveCase,
});
let address = parseAddress(location.hash);

function comparisonOf(article, place) {
  const section = article.querySelector(".cases");
  const list = new CaseList(section, data[place], (options) => go({ anchor: article.id, options }));
  const isLone = list.cases.length === 1;
  const container = isLone && section.appendChild(element("div", "detail"));
  const loneCase = isLone ? new CaseView(container, list.cases[0], openRun) : null;
  return { article, anchor: article.id, list, loneCase };
}

/** What an anchor names. With several candidates, it opens with one's own, as in agent-x+case-y. */
function resolve(anchor) {
  const [first, rest = ""] = anchor.split("+");
  const named = comparisons.find((each) => each.anchor && each.anchor === first);
  const comparison = named ?? defaultComparison;
  const wanted = named ? rest : anchor;
  const id = [comparison.anchor, wanted].filter(Boolean).join("+");
  const { cases } = comparison.list;
  const item =
    cases.find((each) => each.row.id === id) ??
    cases.find((each) => each.detail.former_anchor === id);
  const [, kind, name] = (!item && wanted.match(/^(case|agent)-([^+~]*)/)) || [];
  return { comparison, item, missing: kind ? `This report has no ${kind} “${name}”.` : "" };
}

function show() {
  const { comparison, item, missing } = resolve(address.anchor);
  for (const each of comparisons) each.article.hidden = each !== comparison;
  for (const link of document.querySelectorAll(".candidates a")) {
    link.setAttribute("aria-current", link.hash === `#${comparison.anchor}`);
  }
  notice.textContent = missing && `${missing} It may have been renamed or removed.`;
  notice.hidden = !missing;
  comparison.list.show(address.options);
  comparison.loneCase?.show(address.options.run);
  if (item) sheet.show(item, address.options.run);
  else sheet.dialog.close();
}

/** Brings what the address names into view. A case opens over the page, which stays where it is. */
function scrollToAnchor() {
  if (sheet.dialog.open) return;
  const target = notice.hidden ? document.getElementById(address.anchor) : notice;
  const isCandidate = target?.matches(".comparison");
  (isCandidate ? document.querySelector(".candidates") : target)?.scrollIntoView();
}

function go(next) {
  address = next;
  show();
  history.replaceState(history.state, "", hashOf(address));
}

/** The address of something else on the page, under the same sort and filters. */
function withAnchor(anchor) {
  return { anchor, options: { ...address.options, run: "" } };
}

function openRun(run) {
  go({ ...address, options: { ...address.options, run } });
}

function leaveCase(item) {
  const shown = resolve(address.anchor);
  if (shown.item === item) go(withAnchor(shown.comparison.anchor));
  if (!shown.missing && shown.comparison.list === item.list) item.list.focus(item);
}

function followLink(event) {
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const next = withAnchor(parseAddress(href).anchor);
  // All cases share one entry in the history, so Back closes a case and they do not pile up.
  const state = resolve(next.anchor).item ? "case" : null;
  if (state !== "case" || history.state !== "case") history.pushState(state, "");
  go(next);
  scrollToAnchor();
}

document.addEventListener("click", followLink);
addEventListener("hashchange", () => {
  const wasInCase = sheet.dialog.open;
  address = parseAddress(location.hash);
  show();
  if (!wasInCase || !notice.hidden) scrollToAnchor();
});
show();
scrollToAnchor();
document.body.classList.add("ready");
