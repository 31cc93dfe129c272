// What the views share. Every interval and finding comes in `data`: none is worked out here.
const { arms, judges, measure } = data;
const isPairwise = data.valuesAre === "wins";
const isChoice = isPairwise || data.valuesAre === "picks";
const itemsById = new Map(data.items.map((item) => [item.id, item]));
const statusWords = data.status + (find("out-of-date") ? ", out of date" : ""); // which every download carries
const flagLabels = new Map(data.flags);

const formatNumber = (value, digits = 3) => (value === null ? "-" : value.toFixed(digits));
const formatInterval = (ci) => (ci.includes(null) ? "-" : ci.map((end) => formatNumber(end)).join(" to "));
const flatten = (text) => text.replace(/\s+/g, " ").trim();
const note = (...children) => make("p.note", children);
const isolate = (name) => make("bdi", name);
const compareNames = new Intl.Collator("en", { numeric: true }).compare;
const negate = (value) => (value === null ? null : -value);
const average = (values) => (values.length ? values.reduce((sum, value) => sum + value) / values.length : null);

function linkTo(view, settings = {}) {
  const given = Object.entries(settings).filter(([, value]) => (value ?? "") !== "");
  return `#${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}
const makeLink = (view, settings, ...children) => make("a", { href: linkTo(view, settings) }, children);

const makeOptions = (labels) => Object.entries(labels).map(([value, label]) => new Option(label, value));
const makeNameOptions = (names) => names.map((name) => new Option(name, name));

// A labelled control for `settings[name]`, which is kept in the address. Without options it is a search box.
function makeSetting(label, settings, name, ...options) {
  const control = options.length ? make("select", options) : make("input", { type: "search" });
  Object.assign(control, { name, ariaLabel: label, value: settings[name] ?? "" });
  if (control.selectedIndex < 0) control.selectedIndex = 0;
  return make("label", label, control);
}
const makeSettings = (...settings) => make("div.row.settings", settings);

// Fills a <details> the first time that it opens: one item can have a thousand verdicts.
function unfold(summary, build, className = "") {
  const details = make("details", { className }, make("summary", summary));
  details.addEventListener("toggle", () => details.append(...build()), { once: true });
  return details;
}

// The first few of a long list, and a button for more. How many are open is part of the address, so Back finds them.
function showPaged(entries, settings, size, show, container) {
  const button = make("button", "Show more");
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
  extend(Math.max(size, Number(settings.show) || 0));
  return button;
}

function noteLeftOut() {
  const leftOut = data.itemCount - data.items.length;
  if (!leftOut) return null;
  const share = `${formatCount(leftOut)} of the ${countOf(data.itemCount, "item")}`;
  return note(
    make("strong", `To keep this file small, ${share} are left out here`),
    ", though not from any figure. Those that explain the findings are kept. ",
    make("code", `rejudge inspect --scorer ${data.scorer} ITEM`),
    " shows any item.",
  );
}

// The marks of `parts.plot`, for figures that the script draws. `ticks` are the axis.
const findShare = (ticks, value) => Math.min(Math.max((value - ticks[0]) / (ticks.at(-1) - ticks[0]), 0), 1);
const placeOn = (ticks, value) => `${(100 * findShare(ticks, value)).toFixed(2)}%`;

function makePlot(ticks, value, ci, rules = ticks) {
  const at = (place) => placeOn(ticks, place);
  return make(
    "div.plot",
    { role: "img", ariaLabel: `${formatNumber(value)}, 95% interval ${formatInterval(ci)}` },
    rules.map((tick) => make("i.rule", { style: `left:${at(tick)}` })),
    !ci.includes(null) && make("i.span", { style: `left:${at(ci[0])};right:calc(100% - ${at(ci[1])})` }),
    value !== null && make("i.dot", { style: `left:${at(value)}` }),
  );
}

function makeTicks(ticks) {
  const labels = ticks.map((tick) => make("span.tick", { style: `left:${placeOn(ticks, tick)}` }, tick));
  return make("div.plot", { ariaHidden: "true" }, labels);
}

// Each column is [heading, class, a function from an entry to its cell]. The first names the row.
function makeRow([[, , name], ...columns], entry) {
  const cells = columns.map(([, className, show]) => make("td", { className }, show(entry)));
  return make("tr", make("th", { scope: "row" }, name(entry)), cells);
}

// The table, and the buttons that download it.
function makeTable(label, columns, entries, properties) {
  const head = columns.map(([text, className]) => make("th", { className: className.replace("prose", "left") }, text));
  const rows = entries.map((entry) => makeRow(columns, entry));
  const table = make("table", properties, make("thead", make("tr", head)), make("tbody", rows));
  const region = make("div.scroll", { role: "region", ariaLabel: label, tabIndex: 0 }, table);
  return [region, makeExports(region)];
}
