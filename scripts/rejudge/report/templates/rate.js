const { columns, options, together } = data;
// A screen is one row of the sheet or, where outputs are rated against each other, all of an item's rows.
const screens = data.items.flatMap((item, number) => (together ? [item.rows] : item.rows.map((row) => [row])).map((rows) => ({ item, number, rows })));
const marks = new Map(); // by token: a value for each column
let at = 0;
let column = 0;
let typed = "";
let timer;

// Tokens name the texts, so ratings carry over to the page of a larger sample.
function remember(act) {
  try {
    return act(localStorage);
  } catch {
    find("unsaved").hidden = false;
  }
}
const read = (token) => marks.get(token) ?? columns.map(() => "");
const isRated = ({ rows }) => (together ? rows.some(([token]) => read(token)[0] === "1") : read(rows[0][0]).every(Boolean));

function mark(token, index, value) {
  marks.set(token, Object.assign(read(token), { [index]: value }));
  remember((storage) => storage.setItem(`rejudge:${token}`, JSON.stringify(read(token))));
  // For a page opened from disk, Chromium can drop the newest storage on a reload. History state survives that.
  try {
    history.replaceState(marks, "");
  } catch {
    // Safari limits how often it may change; the next rating catches up.
  }
}

function go(to) {
  at = Math.min(Math.max(to, 0), screens.length - 1);
  column = Math.max(read(screens[at].rows[0][0]).indexOf(""), 0);
  show();
  find("work").scrollIntoView({ block: "nearest" });
}

function rate(index, value) {
  const screen = screens[at];
  const wasRated = isRated(screen);
  mark(screen.rows[0][0], index, value);
  column = (index + 1) % columns.length;
  if (!wasRated && isRated(screen) && at + 1 < screens.length) go(at + 1);
  else show();
}

function toggle(index) {
  const [token] = screens[at].rows[index];
  mark(token, 0, read(token)[0] === "1" ? "" : "1");
  show();
}

function makeChoice(id, label, pressed, onclick) {
  const button = make("button", { id, onclick }, label);
  button.setAttribute("aria-pressed", pressed);
  return button;
}

function showRow([token, ...texts]) {
  const outputs = texts.map((text, n) => make("div", { className: "card" }, make("h3", {}, texts.length > 1 ? `Output ${n + 1}` : "Output"), showText(text)));
  const questions = columns.map((name, index) => {
    const legend = make("legend", {}, make("strong", {}, name), " ", make("span", { className: "quiet" }, data.hints[index] ?? ""));
    const choices = options.map((value) => makeChoice(`rate-${index}-${value}`, value, read(token)[index] === value, () => rate(index, value)));
    return make("fieldset", { className: index === column ? "current" : "" }, legend, make("div", { className: "row" }, ...choices));
  });
  return [...outputs, ...questions];
}

function showRival([token, text], index) {
  const choice = makeChoice(`best-${index + 1}`, `Output ${index + 1} is best`, read(token)[0] === "1", () => toggle(index));
  return make("div", { className: "card" }, choice, showText(text));
}

function show() {
  const { item, number, rows } = screens[at];
  const rated = screens.filter(isRated).length;
  const focused = document.activeElement.id;
  if (find("source").dataset.number !== String(number)) {
    find("source").replaceChildren(showText(item.source));
    find("source").dataset.number = number;
    find("left").scrollTop = 0;
  }
  find("place").textContent = `${number + 1} of ${data.items.length}`;
  find("work").replaceChildren(...(together ? rows.map(showRival) : showRow(rows[0])));
  if (focused) find(focused)?.focus({ preventScroll: true });
  Object.assign(find("bar"), { max: screens.length, value: rated });
  find("progress").textContent = `${rated} of ${screens.length} rated; this is number ${at + 1}`;
  find("done").hidden = rated < screens.length;
}

// A value such as 10 takes two keys, so a key that could start a longer value waits a moment.
function type(key) {
  clearTimeout(timer);
  const values = together ? screens[at].rows.map((_, index) => String(index + 1)) : options;
  const possible = values.filter((value) => value.startsWith(typed + key));
  typed = possible.length ? typed + key : "";
  const commit = () => {
    const value = possible.length === 1 ? possible[0] : typed;
    typed = "";
    if (values.includes(value)) together ? toggle(value - 1) : rate(column, value);
  };
  if (possible.length > 1) timer = setTimeout(commit, 600);
  else commit();
}

document.addEventListener("keydown", (event) => {
  if (event.target === find("rater") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (step) go(at + step);
  else if (move && columns.length > 1 && event.target !== find("left")) {
    event.preventDefault();
    column = (column + move + columns.length) % columns.length;
    show();
  } else if (event.key.length === 1 && !event.repeat) type(event.key.toLowerCase());
});

find("download").addEventListener("click", () => {
  const name = find("rater").value.trim().replace(/[^\p{L}\p{N}_-]+/gu, "-");
  const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const lines = screens.flatMap(({ rows }) => rows.map(([token]) => [token, ...read(token)].join(",")));
  const file = new Blob([[["token", ...columns].map(quote).join(","), ...lines, ""].join("\n")], { type: "text/csv" });
  // Without a name, two raters' files must still not replace each other.
  make("a", { href: URL.createObjectURL(file), download: `${name || nameless}.csv` }).click();
});
find("clear").addEventListener("click", () => {
  if (!confirm("Delete all the ratings on this page?")) return;
  for (const token of marks.keys()) remember((storage) => storage.removeItem(`rejudge:${token}`));
  marks.clear();
  history.replaceState(null, "");
  go(0);
});
find("back").addEventListener("click", () => go(at - 1));
find("next").addEventListener("click", () => go(at + 1));
find("rater").addEventListener("input", () => remember((storage) => storage.setItem("rejudge:rater", find("rater").value)));

const nameless = remember((storage) => storage.getItem("rejudge:nameless")) ?? `rater-${Math.random().toString(36).slice(2, 6)}`;
remember((storage) => storage.setItem("rejudge:nameless", nameless));
for (const [token] of screens.flatMap(({ rows }) => rows)) {
  const kept = history.state?.get(token) ?? remember((storage) => JSON.parse(storage.getItem(`rejudge:${token}`)));
  if (kept) marks.set(token, kept);
}
find("rater").value = remember((storage) => storage.getItem("rejudge:rater")) ?? "";
find("keys").textContent = together
  ? "Press an output's number to mark it best; mark several only if they are equally best."
  : `Press ${options.includes("tie") ? "1, 2 or T" : "a score"} to rate the outlined question and move on.`;
go(Math.max(screens.findIndex((screen) => !isRated(screen)), 0));
