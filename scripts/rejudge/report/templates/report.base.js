// What the views share. Every interval and finding comes in `data`: none is worked out here.
const { arms, judges, measure } = data;
const isPairwise = data.valuesAre === "wins";
const isChoice = isPairwise || data.valuesAre === "picks";
const itemsById = new Map(data.items.map((item) => [item.id, item]));
const statusWords = data.status + (find("out-of-date") ? ", out of date" : ""); // which every download carries
const flagLabels = new Map(data.flags);

const formatNumber = (value, digits = 3) => (value === null ? "-" : value.toFixed(digits));
const formatInterval = (ci) => (ci.includes(null) ? "-" : ci.map((end) => formatNumber(end)).join(" to "));
const formatCount = (count) => count.toLocaleString("en");
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const note = (...children) => make("p", { className: "note" }, ...children);
const isolate = (name) => make("bdi", {}, name);
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

// A sorted copy, with what has no value last.
function sortBy(list, findValue) {
  const keyed = list.map((entry) => [findValue(entry) ?? Infinity, entry]);
  return keyed.sort(([one], [other]) => (one === other ? 0 : one - other)).map(([, entry]) => entry);
}
const negate = (value) => (value === null ? null : -value);

function linkTo(view, settings = {}) {
  const given = Object.entries(settings).filter(([, value]) => (value ?? "") !== "");
  return `#${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}
const makeLink = (view, settings, ...children) => make("a", { href: linkTo(view, settings) }, ...children);

// A labelled control that keeps its value in the address. Without `options` it is a search box.
function makeSetting(label, name, value, options) {
  const listOption = ([key, text]) =>
    Array.isArray(text)
      ? make("optgroup", { label: key }, ...text.map(listOption))
      : make("option", { value: key }, text);
  const control = options
    ? make("select", { name }, ...options.map(listOption))
    : make("input", { name, type: "search" });
  control.value = value ?? "";
  if (options && control.selectedIndex < 0) control.selectedIndex = 0;
  control.setAttribute("aria-label", label);
  return make("label", {}, label, control);
}
const makeSettings = (...settings) => make("div", { className: "row settings" }, ...settings);

// Fills a <details> the first time that it opens: one item can have a thousand verdicts.
function unfold(summary, build, className = "") {
  const details = make("details", { className }, make("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(...build()), { once: true });
  return details;
}

// The first few of a long list, and a button for more. How many are open is part of the address, so Back finds them.
function showPaged(entries, settings, size, show, container) {
  const wanted = Math.max(size, Number(settings.show) || 0);
  const button = make("button", {}, "Show more");
  const extend = (count) => {
    container.append(...entries.slice(container.children.length, count).map(show));
    button.hidden = container.children.length >= entries.length;
  };
  button.addEventListener("click", () => {
    const first = container.children.length;
    extend(first + size);
    container.children[first].querySelector("a").focus();
    history.replaceState(history.state, "", changeAddress({ show: first + size }));
  });
  extend(wanted);
  return button;
}

function noteLeftOut() {
  const leftOut = data.itemCount - data.items.length;
  if (!leftOut) return "";
  return note(
    make(
      "strong",
      {},
      `To keep this file small, ${formatCount(leftOut)} of the ${countOf(data.itemCount, "item")} are left out here`,
    ),
    ", though not from any figure. Those that explain the findings are kept. ",
    make("code", {}, `rejudge inspect --scorer ${data.scorer} ITEM`),
    " shows any item.",
  );
}

// The marks of `parts.plot`, for figures that the script draws. `ticks` are the axis.
const findShare = (ticks, value) => Math.min(Math.max((value - ticks[0]) / (ticks.at(-1) - ticks[0]), 0), 1);

function makePlot(ticks, value, ci, rules = ticks) {
  const at = (place) => `${(100 * findShare(ticks, place)).toFixed(2)}%`;
  const marks = rules.map((tick) => make("i", { className: "rule", style: `left:${at(tick)}` }));
  if (!ci.includes(null))
    marks.push(make("i", { className: "span", style: `left:${at(ci[0])};right:calc(100% - ${at(ci[1])})` }));
  if (value !== null) marks.push(make("i", { className: "dot", style: `left:${at(value)}` }));
  return make(
    "div",
    { className: "plot", role: "img", ariaLabel: `${formatNumber(value)}, 95% interval ${formatInterval(ci)}` },
    ...marks,
  );
}

// `headers` are [text, class]; a row's cells take their column's class, and the first names the row.
function makeTable(label, headers, rows) {
  const head = make(
    "tr",
    {},
    ...headers.map(([text, className = ""]) => make("th", { className: className.replace("prose", "left") }, text)),
  );
  const table = make(
    "table",
    {},
    make("thead", {}, head),
    make("tbody", {}, ...rows.map((row) => makeRow(headers, row))),
  );
  const region = make("div", { className: "scroll", role: "region", ariaLabel: label, tabIndex: 0 }, table);
  return make("div", { className: "card" }, region, makeExports(region));
}

const makeRow = (headers, cells) =>
  make(
    "tr",
    {},
    ...cells.map((cell, n) => make(n ? "td" : "th", n ? { className: headers[n][1] ?? "" } : { scope: "row" }, cell)),
  );
