// The list of items, and one item with all its outputs.
const showMissing = (heading) => [
  make("h1", heading),
  noteLeftOut(),
  make("p", makeLink("items", {}, "See the items that are here.")),
];

const findMeanScore = (item) => average(item.scores.filter((score) => score !== null));

function holdsWords(item, words) {
  if (!item.words) {
    const replies = Object.values(item.answers).map(([reply]) => reply ?? "");
    const flags = item.flags.flatMap(([, raised]) => raised.map((flag) => flagLabels.get(flag) ?? flag));
    item.words = [item.id, ...item.tags, item.source, ...item.texts, ...replies, ...flags].join("\n").toLowerCase();
  }
  return item.words.includes(words);
}

function excerpt(text) {
  const said = flatten((splitTranscript(text)?.at(-1)?.[1] ?? text).slice(0, 400));
  return isolate(said.length > 110 ? `${said.slice(0, 110).toWellFormed()}…` : said);
}

function listItemSettings(settings) {
  const tags = [...new Set(data.items.flatMap((item) => item.tags))].sort(compareNames);
  const orders = { "": `Lowest ${measure} first`, high: `Highest ${measure} first`, id: "By id" };
  if (judges.length > 1) orders.contested = "Judges differ most";
  return makeSettings(
    makeSetting("Search texts and replies", settings, "q"),
    makeSetting("System", settings, "arm", new Option("All systems", ""), makeNameOptions(arms)),
    makeSetting("Order", settings, "sort", makeOptions(orders)),
    tags.length > 0 && makeSetting("Tag", settings, "tag", new Option("Any", ""), makeNameOptions(tags)),
  );
}

function sortItems(items, order, arm) {
  if (order === "id") return items.toSorted((one, other) => compareNames(one.id, other.id));
  if (order === "contested") return sortBy(items, (item) => negate(item.spread));
  const score = (item) => (arm < 0 ? findMeanScore(item) : item.scores[arm]);
  return sortBy(items, (item) => (order === "high" ? negate(score(item)) : score(item)));
}

function showItems(settings) {
  const arm = arms.indexOf(settings.arm);
  const kind = data.kinds.find(
    (one) => one.name === settings.kind && one.arm === settings.arm && one.against === (settings.against ?? null),
  );
  const [words, ofKind] = [(settings.q ?? "").trim().toLowerCase(), new Set(kind?.items)];
  const found = data.items
    .filter((item) => !kind || ofKind.has(item.id))
    .filter((item) => !settings.tag || item.tags.includes(settings.tag))
    .filter((item) => !words || holdsWords(item, words));
  const items = sortItems(found, settings.sort, arm);
  const count = `${formatCount(items.length)} of ${countOf(data.items.length, "item")}.`;
  const all = makeLink("items", { arm: settings.arm }, "See all items.");
  return [
    make("h1", kind ? `${kind.arm}: ${kind.name}` : arm < 0 ? "Items" : `How ${arms[arm]} did on each item`),
    kind && note(`A model-labelled kind of failure. ${kind.description} `, all),
    listItemSettings(settings),
    make("p.note", { role: "status", id: "count" }, count),
    noteLeftOut(),
    kind ? listInFull(items, settings, [kind.arm, kind.against]) : listInTable(items, settings, arm),
  ];
}

function showItemCard(item, shownArms, remark) {
  const heading = make("h3", makeLink("item", { id: item.id }, isolate(item.id)), remark);
  return make("article.card", heading, showBeside(item, shownArms, 900));
}

function listInFull(items, settings, names) {
  const shownArms = names.map((name) => arms.indexOf(name)).filter((arm) => arm >= 0);
  const list = make("div");
  return [list, showPaged(items, settings, 5, (item) => showItemCard(item, shownArms), list)];
}

function listInTable(items, settings, arm) {
  const linkItem = (item, text) => makeLink("item", { id: item.id, arm: arms[arm] }, text);
  const outputOf = (item) => item.texts[item.outputs[listColumns(item, arm)[0]]] ?? "";
  const columns = [
    ["Item", "left", (item) => linkItem(item, isolate(item.id))],
    ["Source", "prose quiet", (item) => excerpt(item.source)],
    arm >= 0 && ["Output", "prose optional", (item) => excerpt(outputOf(item))],
    arm >= 0 && [`Its ${measure}`, "", (item) => linkItem(item, formatNumber(item.scores[arm], 2))],
    ["Mean of all systems", arm < 0 ? "" : "optional quiet", (item) => formatNumber(findMeanScore(item), 2)],
    judges.length > 1 && ["Judges differ by", "optional quiet", (item) => formatNumber(item.spread, 2)],
  ].filter(Boolean);
  const show = (item) => makeRow(columns, item);
  const label = arm < 0 ? "Items" : `Items of ${arms[arm]}`;
  const card = make("div.card", makeTable(label, columns, [], { id: "list", listAllRows: () => items.map(show) }));
  return [card, showPaged(items, settings, 25, show, card.querySelector("tbody"))];
}

function showControls(item, shownArms) {
  const isShown = (column) => shownArms.includes(armOf(column));
  const calls = listCalls(item).filter(
    (call) => call.check !== "main" && call.reply !== null && call.shown.some(isShown),
  );
  const show = (call) => {
    const link = makeLink("call", { item: item.id, n: call.number }, `${call.judge}, ${CHECK_NAMES[call.check]}`);
    return make("p", link, `: ${call.shown.map(nameColumn).join("; ")}`);
  };
  const summary = `${countOf(calls.length, "control call")}, which no score depends on`;
  return calls.length > 0 && unfold(summary, () => calls.map(show), "card");
}

function showItem(settings) {
  const item = itemsById.get(settings.id);
  if (!item) return showMissing(`The item ${settings.id ?? ""} is not in this file`);
  const arm = arms.indexOf(settings.arm);
  const shownArms = arm < 0 ? sortBy([...arms.keys()], (one) => negate(item.scores[one])) : [arm];
  const tags = item.tags.map((tag) => [" ", makeLink("items", { tag }, tag)]);
  return [
    make("h1", "Item ", isolate(item.id)),
    tags.length > 0 && note("Tags:", tags),
    makeSettings(
      makeSetting("System", settings, "arm", new Option("All systems, best first", ""), makeNameOptions(arms)),
    ),
    make("article.card", showBeside(item, shownArms, shownArms.length > 2 ? 2000 : 6000)),
    showControls(item, shownArms),
  ];
}
