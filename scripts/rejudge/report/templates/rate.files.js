// One rater's work, and how it is kept: in the browser, and in the CSV file that is sent back.
// A record, by token, is {cells: {column: value}, skipped, remark, time}.
const records = new Map();
const BLANK = Object.freeze({ cells: {}, skipped: false, remark: "", time: "" });
const OWN_COLUMNS = ["skipped", "remark", "rater", "rated_at"];
const pageTokens = data.screens.flatMap(({ tokens }) => tokens);
let rater = "";

const fold = (name) => name.normalize("NFC").trim().toLowerCase().replace(/[\s_-]+/g, "_");
const read = (token) => records.get(token) ?? BLANK;
const keyOf = (...parts) => ["rejudge", data.id, ...parts].join(":");
const raterKey = () => keyOf("rating", encodeURIComponent(fold(rater)), "");

function remember(act) {
  try {
    return act(localStorage);
  } catch {
    find("unsaved").hidden = false;
  }
}

const listStored = (prefix) =>
  remember((storage) => Object.keys(storage).filter((key) => key.startsWith(prefix)).map((key) => [key.slice(prefix.length), JSON.parse(storage.getItem(key))])) ?? [];

function keep(entries) {
  for (const [token, record] of entries) {
    records.set(token, record);
    remember((storage) => storage.setItem(raterKey() + token, JSON.stringify(record)));
  }
  // For a page opened from disk, Chromium can drop the newest storage on a reload. History state survives that.
  try {
    history.replaceState(new Map(history.state).set(raterKey(), records), "");
  } catch {
    // Safari limits how often it may change; the next rating catches up.
  }
}

// A change is always later than what it replaces, even if that came from a computer whose clock is ahead.
function change(entries) {
  const time = new Date(Math.max(Date.now(), ...entries.map(([token]) => (Date.parse(read(token).time) || 0) + 1))).toISOString();
  keep(entries.map(([token, changed]) => [token, { ...read(token), ...changed, time }]));
}

const takeLater = (entries) => keep([...entries].filter(([token, record]) => record.time >= read(token).time));

// Another tab, or the page of another sample, may hold more of this rater's work.
function gather() {
  const beforeReload = history.state?.get(raterKey()) ?? [];
  takeLater(listStored(raterKey()));
  takeLater(beforeReload);
}

function signIn(name) {
  rater = name;
  records.clear();
  remember((storage) => storage.setItem(keyOf("name", fold(name)), JSON.stringify(name)));
  gather();
  adoptUnnamed();
}

// Pages of the first release kept marks under the token alone, so only the rater can say whose they are.
function adoptUnnamed() {
  const keys = pageTokens.map((token) => `rejudge:${token}`);
  const found = keys.filter((key) => remember((storage) => storage.getItem(key)));
  if (!found.length || !confirm(`This browser holds ${found.length} ratings of these outputs without a name. Are they yours?`)) return;
  const toCells = (key) => Object.fromEntries(JSON.parse(localStorage.getItem(key)).map((value, n) => [data.columns[n], value]));
  takeLater(found.map((key) => [key.split(":")[1], { ...BLANK, cells: toCells(key) }]));
  for (const key of found) localStorage.removeItem(key);
}

// The reverse of `guardFormula`.
const unguard = (text) => (text[0] === "'" && FORMULA.test(text.slice(1)) ? text.slice(1) : text);

// The file holds all of the rater's work, on this page or not, under a name that no earlier download has.
function download() {
  gather();
  const cellNames = [...records.values()].flatMap(({ cells }) => Object.keys(cells));
  const columns = [...new Set([...data.columns, ...cellNames])];
  const tokens = new Set([...pageTokens, ...records.keys()]);
  const rows = [...tokens].map((token) => {
    const { cells, skipped, remark, time } = read(token);
    return [token, ...columns.map((name) => cells[name] ?? ""), skipped ? "1" : "", guardFormula(remark), guardFormula(rater), time];
  });
  const head = ["token", ...columns.map(guardFormula), ...OWN_COLUMNS];
  const name = rater.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-").replace(/^-+/, "") || "rater";
  const stamp = new Date().toISOString().replace(/[-:.]/g, "");
  saveFile(`${name}-${stamp}.csv`, joinCsv([head, ...rows]), "text/csv");
}

function parseTable(text) {
  const header = /^.*\btoken\b.*$/im.exec(text);
  if (!header) throw new Error("it has no column named token. Choose a file that this page saved.");
  const separator = /[,;\t]/.exec(header[0])?.[0] ?? ",";
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "g");
  const rows = [[]];
  for (const [, quoted, plain, end] of text.slice(header.index).matchAll(cell)) {
    rows.at(-1).push(unguard(quoted?.replaceAll('""', '"') ?? plain).trim());
    if (end !== separator) rows.push([]);
  }
  const names = rows[0].map(fold);
  return rows.slice(1).map((row) => new Map(names.map((name, n) => [name, row[n] ?? ""])));
}

// Returns how many rows held anything. A file that cannot be taken whole changes nothing.
function loadFile(text) {
  const rows = parseTable(text).filter((row) => row.get("token"));
  const other = rows.map((row) => row.get("rater")).find((name) => name && fold(name) !== fold(rater));
  if (other) throw new Error(`it holds the ratings of ${other}, and you are rating as ${rater}.`);
  const loaded = rows.flatMap((row) => {
    const columns = [...data.columns, ...[...row.keys()].filter((name) => /^\d+$/.test(name))]; // other items may have more criteria
    const filled = columns.map((name) => [name, row.get(fold(name))?.toLowerCase().replace(/[.,]0$/, "")]).filter(([, value]) => value);
    const time = row.get("rated_at") ? new Date(row.get("rated_at")).toJSON() : "";
    if (time === null) throw new Error(`${row.get("rated_at")} is not a time. Choose the file as this page saved it.`);
    const record = { cells: Object.fromEntries(filled), skipped: row.get("skipped") === "1", remark: row.get("remark") ?? "", time };
    return filled.length || record.skipped || record.remark ? [[row.get("token").toLowerCase(), record]] : [];
  });
  keep(loaded.map(([token, record]) => [token, merge(read(token), record)]));
  return loaded.length;
}

function merge(one, other) {
  const [earlier, later] = other.time >= one.time ? [one, other] : [other, one];
  const cells = later.skipped ? {} : { ...earlier.cells, ...later.cells };
  return { ...later, cells, remark: later.remark || earlier.remark };
}
