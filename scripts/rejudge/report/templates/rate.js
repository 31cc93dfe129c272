// A screen is one row of the sheet or, where outputs are rated against each other, all of an item's rows.
const { screens, options, together } = data;
const DOUBLE_CLICK_MS = 350;
let steps = []; // what Undo goes back to
let at = 0;
let question = 0;
let tying = false;
let typed = "";
let timer;

const questionsOf = (screen) => data.questions[screen.questions];
const firstOf = (screen) => read(screen.tokens[0]);
const isBest = (token) => read(token).cells[data.columns[0]] === "1";
const findOpen = (screen) => questionsOf(screen).findIndex(([name]) => !firstOf(screen).cells[name]);
const isRated = (screen) => (together ? screen.tokens.some(isBest) : findOpen(screen) < 0);
const isDone = (screen) => isRated(screen) || firstOf(screen).skipped;

function go(to) {
  clearTimeout(timer);
  at = Math.min(Math.max(to, 0), screens.length - 1);
  typed = "";
  question = Math.max(findOpen(screens[at]), 0);
  tying = screens[at].tokens.filter(isBest).length > 1;
  find("remark").value = firstOf(screens[at]).remark;
  find("remark").hidden = !find("remark").value;
  find("notice").hidden = true;
  show();
  find("work").scrollTop = 0;
}

// To the next screen that is not done, if there is one.
function goOn(from = at + 1) {
  const open = [from, 0].map((start) => screens.findIndex((screen, n) => n >= start && !isDone(screen))).find((n) => n >= 0);
  go(open ?? at);
}

// A pick does not move on by itself, since a tie may follow.
const isJustPicked = () => together && steps.at(-1)?.at === at;
const next = () => (isJustPicked() && !screens.every(isDone) ? goOn() : go(at + 1));

function answer(changeRow) {
  const { tokens } = screens[at];
  steps.push({ at, question, before: tokens.map((token) => [token, { cells: read(token).cells, skipped: read(token).skipped }]) });
  change(tokens.map((token, n) => [token, { skipped: false, ...changeRow(token, n) }]));
}

function rate(value) {
  const screen = screens[at];
  const wasRated = isRated(screen);
  answer((token) => ({ cells: { ...read(token).cells, [questionsOf(screen)[question][0]]: value } }));
  if (!wasRated && isRated(screen)) return goOn();
  if (!wasRated) question = findOpen(screen);
  show();
}

// Every rival gets its 0, so that a later choice replaces the whole of an earlier one.
function pick(chosen) {
  const best = screens[at].tokens.map((token, n) => (tying ? isBest(token) !== (n === chosen) : n === chosen));
  if (best.includes(true)) answer((_, n) => ({ cells: { [data.columns[0]]: best[n] ? "1" : "0" } }));
  show();
}

function toggleTie() {
  tying = !tying;
  show();
}

function skip() {
  answer(() => ({ cells: {}, skipped: true }));
  goOn();
}

function undo() {
  const step = steps.pop();
  if (!step) return;
  change(step.before);
  go(step.at);
  question = step.question;
  show();
}

function writeRemark() {
  find("remark").hidden = find("controls").disabled = false;
  find("remark").focus();
}

// The second click of a double click would land on the next question, which nobody has seen yet.
const once = (act) => (event) => {
  if (event.detail > 1) return;
  act();
  if (!event.detail) return; // a key pressed the button
  find("work").focus({ preventScroll: true }); // a disabled button would swallow the next keys
  find("controls").disabled = true;
  setTimeout(() => (find("controls").disabled = false), DOUBLE_CLICK_MS);
};

// A value such as 10 takes two keys, so a key that could start a longer value waits a moment.
function type(key) {
  clearTimeout(timer);
  const named = together ? screens[at].tokens.map((_, n) => [n, String(n + 1)]) : options.flatMap(([value, label]) => [[value, value], ...(/^(Yes|No)$/.test(label) ? [[value, label.toLowerCase()]] : [])]);
  const possible = named.filter(([, name]) => name.startsWith(typed + key));
  typed = possible.length ? typed + key : "";
  const commit = () => {
    const chosen = possible.length === 1 ? possible[0] : possible.find(([, name]) => name === typed);
    typed = "";
    if (chosen) (together ? pick : rate)(chosen[0]);
  };
  if (possible.length > 1) timer = setTimeout(commit, 600);
  else commit();
}

function tell(text, className) {
  Object.assign(find("notice"), { textContent: text, className: `card ${className}`, hidden: false });
}

async function loadFiles() {
  for (const file of [...find("file").files]) {
    try {
      const count = loadFile(await file.text());
      steps = [];
      goOn(0);
      tell(`Loaded ${count} rows from ${file.name}. Left to rate: ${screens.filter((screen) => !isDone(screen)).length}.`, "good");
    } catch (error) {
      tell(`${file.name} was not loaded: ${error.message}`, "alert");
      break;
    }
  }
  find("file").value = "";
}

function start(name) {
  if (!name) return;
  signIn(name);
  [find("welcome").hidden, find("rating").hidden, steps, at] = [true, false, [], 0];
  Object.assign(find("leave"), { textContent: `Not ${name}?`, title: `You are rating as ${name}` });
  goOn(0);
  find("work").focus();
}

function askWho() {
  const names = listStored(keyOf("name", "")).map(([, name]) => name).sort();
  find("known").replaceChildren("Or go on as:", ...names.map((name) => make("button", { type: "button", onclick: () => start(name) }, name)));
  clearTimeout(timer);
  [find("welcome").hidden, find("rating").hidden, find("known").hidden, find("rater").value] = [false, true, !names.length, ""];
}

const KEYS = { s: skip, r: writeRemark, u: undo, arrowleft: () => go(at - 1), arrowright: next, ...(together && { t: toggleTie }) };
document.addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (event.target === find("remark") && (key === "escape" || (key === "enter" && !event.shiftKey && !event.isComposing))) {
    event.preventDefault();
    return find("work").focus();
  }
  if (find("rating").hidden || event.target === find("remark") || event.altKey) return;
  if (event.repeat && key === "enter") event.preventDefault(); // held on a button, it would answer question after question
  if (event.repeat) return;
  if (event.ctrlKey || event.metaKey) return key === "z" && undo();
  if (KEYS[key]) {
    event.preventDefault();
    KEYS[key]();
  } else if (key.length === 1) type(key);
});

find("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  start(find("rater").value.trim());
});
// All the rows of a pick get the new time, since only those with the latest one count.
find("remark").addEventListener("input", () => change(screens[at].tokens.map((token, n) => [token, n ? {} : { remark: find("remark").value }])));
find("file").addEventListener("change", loadFiles);
const CLICKS = { back: KEYS.arrowleft, next, skip: once(skip), write: writeRemark, undo, download, leave: askWho, load: () => find("file").click() };
for (const [id, act] of Object.entries(CLICKS)) find(id).addEventListener("click", act);
find("keys").textContent = together ? "Press an output's number to choose it, and T first if several are equally best." : "Type an answer to give it and move on.";
askWho();
